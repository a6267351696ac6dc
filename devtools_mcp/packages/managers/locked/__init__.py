"""Poetry, PDM and Pipenv. They run packages' code to resolve, so their files are read and uv installs."""

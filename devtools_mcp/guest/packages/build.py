"""Starts a Python build in an environment that holds its build requirements and nothing else."""

import glob
import json
import os
import shutil
import sys
import venv


def main(orders_path: str) -> None:
    with open(orders_path, encoding="utf-8") as file:
        orders = json.load(file)
    for new_manifest, place in orders["copy"].items():
        shutil.copyfile(new_manifest, place)

    environment, tools = orders["venv"], orders["tools"]
    venv.EnvBuilder(symlinks=True).create(environment)
    [site] = glob.glob(f"{glob.escape(environment)}/lib/*/site-packages")
    with open(f"{site}/build-requirements.pth", "w", encoding="utf-8") as file:
        for folder in glob.glob(f"{glob.escape(tools)}/lib*/*/site-packages"):
            file.write(f"import site; site.addsitedir({folder!r})\n")

    os.environ["PATH"] = os.pathsep.join([f"{environment}/bin", f"{tools}/bin", os.environ["PATH"]])
    os.execv(orders["argv"][0], orders["argv"])


if __name__ == "__main__":
    main(sys.argv[1])

"""The JDK, and what Maven and Gradle have downloaded. Their settings, which hold passwords, stay hidden."""

from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import variable
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.toolchain import Toolchain


def find_java(root: Path, directory: str = "") -> Toolchain:
    java_home = variable("JAVA_HOME")
    found = installs.program_in(Path(java_home, "bin"), "java") if java_home else None
    found = found or next(installs.installed_programs("java"), None)
    if not found:
        raise DevtoolsError("no_toolchain", "Java was not found.", "A person can install a JDK.")
    program = installs.real(found)
    top = program.parent.parent
    maven = Path.home() / ".m2"
    gradle = installs.home_folder("GRADLE_USER_HOME", ".gradle") / "caches"
    env = {}
    if (top / "lib" / "modules").is_file():
        env["JAVA_HOME"] = str(top)
    if (maven / "repository").is_dir():
        # Without settings.xml, Maven would refuse the files that it downloaded from a mirror.
        untracked = "-Daether.enhancedLocalRepository.trackingFilename=_none"
        env["MAVEN_OPTS"] = f"-Dmaven.repo.local={maven / 'repository'} {untracked}"
    if (maven / "wrapper").is_dir():
        env["MAVEN_USER_HOME"] = str(maven)
    if (gradle / "modules-2").is_dir():
        env["GRADLE_RO_DEP_CACHE"] = str(gradle)
    read = [*installs.runtime_folders(program), maven / "repository", maven / "wrapper", gradle / "modules-2"]
    return Toolchain(str(program), str(program), installs.existing(read), [str(program.parent)], env)

"""The JDK, and what Maven and Gradle have downloaded. Their settings, which hold passwords, stay hidden."""

from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import variable
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.toolchain import Toolchain


def find_java(root: Path, directory: str = "") -> Toolchain:
    named = variable("JAVA_HOME")
    found = installs.program_in(Path(named, "bin"), "java") if named else None
    if not (found := found or next(installs.installed_programs("java"), None)):
        raise DevtoolsError("no_toolchain", "Java was not found.", "A person can install a JDK.")
    program = installs.real(found)
    top, maven = program.parent.parent, Path.home() / ".m2"
    gradle = installs.home_folder("GRADLE_USER_HOME", ".gradle") / "caches"
    env = {"JAVA_HOME": str(top)} if (top / "lib" / "modules").is_file() else {}
    if (maven / "repository").is_dir():
        # Without settings.xml, Maven would disown what it has from a mirror.
        untracked = "-Daether.enhancedLocalRepository.trackingFilename=_none"
        env["MAVEN_OPTS"] = f"-Dmaven.repo.local={maven / 'repository'} {untracked}"
    env |= {"MAVEN_USER_HOME": str(maven)} if (maven / "wrapper").is_dir() else {}
    env |= {"GRADLE_RO_DEP_CACHE": str(gradle)} if (gradle / "modules-2").is_dir() else {}
    read = [*installs.runtime_folders(program), maven / "repository", maven / "wrapper", gradle / "modules-2"]
    return Toolchain(str(program), str(program), installs.existing(read), [str(program.parent)], env)

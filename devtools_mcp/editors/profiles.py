"""The profiles: which of the catalog's tools each task gets."""

from dataclasses import dataclass

from devtools_mcp.dispatch.catalog import TOOLS, TOOLSETS
from devtools_mcp.toolkit.tool import AnyTool

# The toolsets of the first release. This list never grows, so that an upgrade gives a profile that is
# built on it no new tool that writes.
BASIC_TOOLSETS = ("tests", "commands", "migrations", "database", "files", "git")
_FILES = "files"
_DATA = ("migrations", "database")
NO_TERMINAL = (
    "You have no terminal: use the devtools tools. If a result says that a person must trust or approve "
    "something, pass on the command that it gives."
)


@dataclass(frozen=True)
class Profile:
    name: str
    summary: str
    instructions: str
    toolsets: tuple[str, ...]  # those that the agent is given
    # Those that the server starts with. They are more, as VS Code and Zed run several profiles on one server.
    server_toolsets: tuple[str, ...] = BASIC_TOOLSETS
    edits: bool = True

    def tools(self, our_files: bool) -> list[str]:
        """`our_files`: the agent reads through the server's file tools, not the host's."""
        return [tool.name for tool in self._tools(our_files)]

    def safe_tools(self, our_files: bool) -> list[str]:
        """Those that need no prompt: they destroy nothing."""
        return [tool.name for tool in self._tools(our_files) if not tool.destructive]

    def refused_tools(self, our_files: bool) -> list[str]:
        """Those to switch off in a host that holds one profile at a time.

        The server's other toolsets are left on, so that a database that is set up later works at once.
        """
        return [tool.name for tool in TOOLS.values() if not self._admits(tool, our_files)]

    def serves(self, other: "Profile") -> bool:
        """Whether a server that was started for this profile has the other's toolsets."""
        return set(other.toolsets) <= set(self.server_toolsets)

    def agent_file(self, front_matter: list[str]) -> str:
        """The Markdown file that defines an agent, in Claude Code and in VS Code."""
        return "\n".join(["---", *front_matter, "---", "", self.instructions, "", NO_TERMINAL, ""])

    def _tools(self, our_files: bool) -> list[AnyTool]:
        tools = []
        for tool in TOOLS.values():
            in_toolsets = any(toolset in self.toolsets for toolset in tool.toolsets)
            if in_toolsets and self._admits(tool, our_files):
                tools.append(tool)
        return tools

    def _admits(self, tool: AnyTool, our_files: bool) -> bool:
        is_file_tool = tool.toolsets == (_FILES,)
        if is_file_tool and not our_files:
            return False
        if not any(toolset in self.server_toolsets for toolset in tool.toolsets):
            return False
        return self.edits or tool.read_only


DEVELOP = Profile(
    "develop",
    "Edit code, run its tests and any of its programs, and apply what they changed, without a terminal.",
    "Read the code before you change it, and run the tests afterwards. Programs run on a copy of the "
    "project: look at what one changed before you apply it. Preview a migration before you apply it, and "
    "tell the user of any data loss. Do not weaken a test to make it pass.",
    TOOLSETS,
    server_toolsets=TOOLSETS,
)
TEST_AND_FIX = Profile(
    "test-and-fix",
    "Read and edit code, and run its tests and checks, without a terminal.",
    "Run the tests, read the code at the line that a failure names, and fix the cause. Rerun what failed, "
    "then everything. Do not weaken a test to make it pass.",
    tuple(name for name in BASIC_TOOLSETS if name not in _DATA),
)
REVIEW = Profile(
    "review",
    "Read the code, its changes and its test results, and change nothing.",
    "Read the changes and the code around them, and run the tests. Report each finding with its file and "
    "line, the most serious first. You cannot edit.",
    BASIC_TOOLSETS,
    edits=False,
)
MIGRATE = Profile(
    "migrate",
    "Write, rehearse and apply database migrations, with all that test-and-fix has.",
    "Look at the schema and the migrations' states first. Preview a migration before you apply it, and tell "
    "the user of any data loss or hazard in the plan. Run the tests afterwards.",
    BASIC_TOOLSETS,
)
PROFILES = {profile.name: profile for profile in (DEVELOP, TEST_AND_FIX, REVIEW, MIGRATE)}

import re
from pathlib import Path

from tests.support.waiting import eventually

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"


async def test_the_manuals_commands_run_and_print_what_it_shows(admin):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)

    async def run(script):
        result = await admin.process("bash", "-e", "-c", script)
        assert result.returncode == 0, result.stderr
        return result.stdout

    for (language, script), (next_language, shown) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if next_language == "text":

            async def prints_it(script=script, shown=shown):
                assert await run(script) == shown

            await eventually(prints_it)
        elif language == "sh":
            await run(script)

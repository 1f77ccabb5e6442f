"""Writing a proposal as a short commented settings file."""

from pathlib import Path

import tomlkit

from cutline.commands.init.propose import Proposal
from cutline.errors import UsageError
from cutline.settings.load import parse_settings
from cutline.text.format import printable

_FIRST = ("cost_fn", "cost_fp", "threshold")


def refuse_to_overwrite(file: Path) -> None:
    if file.exists():
        raise UsageError(f"{file} already exists. Edit it, or name another with --config.")


def write_settings(proposal: Proposal, name: str, file: Path) -> str:
    """Returns the text, which is checked by the same rules as any settings file."""
    key, blocks = tomlkit.key(name).as_string(), []
    for table, values in proposal.tables.items():
        lines = [f"[models.{key}]" if table == "model" else f"[models.{key}.{table}]"]
        for setting in sorted(values, key=lambda each: each not in _FIRST):
            remark = proposal.remarks.get((table, setting))
            line = tomlkit.dumps({setting: values[setting]}).strip()
            lines.append(f"{line}  # {remark}" if remark else line)
        lines += [f"# {hint}" for hint in proposal.hints if table == "model"]
        blocks += (
            ["\n".join(printable(line).replace("\n", " ") for line in lines)] if values else []
        )
    text = "\n\n".join(blocks) + "\n"
    parse_settings(text, file)
    with file.open("x", encoding="utf-8") as target:
        target.write(text)
    return text

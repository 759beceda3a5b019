"""Writes docs/cli.md from the command line's own definitions: python -m scripts.cli_reference"""

from pathlib import Path

from typer.main import get_command

from hvsm.cli.app import app_of

PAGE = Path(__file__).parents[1] / "docs" / "cli.md"
OPENING = """# Command line reference

`python -m scripts.cli_reference` generates this page. Data goes to stdout, and progress and
warnings to stderr. `hvsm --version` prints the version, and `hvsm --install-completion` sets up
shell completion. Groups of options that several commands share are listed at the end.
"""


def row(parameter, context) -> str:
    name, help = parameter.get_help_record(context)
    name, help = name.partition(" <")[0], " ".join(help.split())
    return "| `{}` | {} |".format(*(text.replace("|", "\\|") for text in (name, help)))


def table(rows) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) + "\n"


def reference() -> str:
    sections, shared = [OPENING], {}
    for name, command in get_command(app_of()).commands.items():
        context, own, panels = command.context_class(command), [], {}
        for parameter in command.params:
            if panel := getattr(parameter, "rich_help_panel", None):
                panels.setdefault(panel, []).append(parameter.opts[0])
                shared.setdefault(panel, {})[parameter.opts[0]] = row(parameter, context)
            else:
                own.append(row(parameter, context))
        sections += [f"## hvsm {name}\n", f"{command.help}\n", table(own)]
        sections += [
            f"{panel}: {', '.join(f'`{option}`' for option in options)}.\n"
            for panel, options in panels.items()
        ]
    for panel, rows in shared.items():
        sections += [f"## {panel}\n", table(rows.values())]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")

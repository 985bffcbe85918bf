"""Print the JSON Schema of a report or of the configuration."""

import argparse
import json
from pathlib import Path

EXAMPLES = {
    "schema report": "The keys of -o json",
    "schema config > kubedrift.schema.json": "Let an editor check .kubedrift.yaml",
}
SCHEMAS = Path(__file__).parent.parent / "schemas"


def configure(parser: argparse.ArgumentParser) -> None:
    names = "report (-o json), clusters (-o json with --contexts) or config (.kubedrift.yaml)"
    parser.add_argument("name", choices=("report", "clusters", "config"), metavar="NAME", help=names)


def run(args: argparse.Namespace) -> int:
    print(_schema_text(args.name), end="")
    return 0


def _schema_text(name: str) -> str:
    """Returns the JSON Schema of that name, as text."""
    text = (SCHEMAS / f"{name}.schema.json").read_text(encoding="utf-8")
    if name != "clusters":
        return text
    # The clusters schema refers to the report schema, which is embedded so that the output is self-contained.
    schema = json.loads(text)
    schema["$defs"]["report"] = {"$id": "report.schema.json", **json.loads(_schema_text("report"))}
    return json.dumps(schema, indent=2) + "\n"

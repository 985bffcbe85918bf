"""Rewrites the text of one document to hold a new value, copying the text of everything that has not changed."""

import re
from typing import Any, NamedTuple

from kubedrift.adopt.editor.pairing import origins
from kubedrift.adopt.editor.spans import Node, NodeEntry, column, line_end, line_start, starts_line
from kubedrift.adopt.editor.styling import Style, neighbour
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import same

_SHARED = "the value is shared through a YAML anchor, alias or merge key"
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_AFTER_FLOW_ENTRY = re.compile(r"(?P<comma>[ \t]*,)?(?P<comment>[ \t]*#[^\r\n]*)?(?P<rest>.*)", re.DOTALL)


class NotEditable(KubedriftError):
    """The change cannot be made by editing the file in place."""


class _NewEntry(NamedTuple):
    """One entry of the new map or list, with its old and new values."""

    origin: int | None  # Its index among the old entries, or None if it was added.
    key: str | None
    old: Any
    new: Any


def _new_entries(node: Node, old: Any, new: Any, *, follows_dash: bool = False) -> list[_NewEntry]:
    """Returns the entries of the new map or list in the order to write them.

    Added keys go last, unless the map's keys are sorted. The key that follows a list item's dash stays first, so that
    its line is not rewritten. Raises NotEditable if the change would affect an anchor or a merge key.
    """
    if node.is_shared:
        raise NotEditable(_SHARED)
    if node.kind == "list":
        pairs = zip(origins(old, new), new, strict=True)
        return [_NewEntry(origin, None, None if origin is None else old[origin], item) for origin, item in pairs]
    winners = {entry.key: place for place, entry in enumerate(node.entries)}
    if any(key not in winners and not (key in new and same(old[key], new[key])) for key in old):
        raise NotEditable(_SHARED)
    members = [
        _NewEntry(place, key, old[key], new[key])
        if isinstance(key := entry.key, str) and winners[key] == place and key in new
        else _NewEntry(place, None, None, None)  # A merge key or an overridden duplicate is left as it is.
        for place, entry in enumerate(node.entries)
        if entry.key is None or entry.key in new
    ]
    keys = [str(entry.key) for entry in node.entries]
    is_sorted = len(keys) > 2 and keys == sorted(keys)
    for key in (key for key in new if key not in old):
        later = (place for place, member in enumerate(members) if is_sorted and (member.key or "") > key)
        members.insert(max(next(later, len(members)), follows_dash), _NewEntry(None, key, None, new[key]))
    return members


def _keeps_its_shape(node: Node, new: Any) -> bool:
    """Checks whether both values are non-empty maps or non-empty lists, which can be edited entry by entry."""
    return bool(node.entries and new) and isinstance(new, dict if node.kind == "map" else list)


class Splicer:
    """Produces the edited text of one document. `text` must end with a newline."""

    def __init__(self, text: str, style: Style, newline: str) -> None:
        self._text, self._style, self._newline = text, style, newline

    def document(self, root: Node, old: Any, new: Any) -> str:
        """Returns the whole text, with the document at `root` changed from `old` to `new`."""
        if not _keeps_its_shape(root, new):
            raise NotEditable("a whole document cannot be replaced")
        if root.is_block:
            start, end, lines = self._block(root, old, new, line_start(self._text, root.entries[0].start))
            return self._text[:start] + lines + self._text[end:]
        return self._text[: root.start] + self._flow(root, old, new) + self._text[root.end :]

    def _breaks(self, text: str) -> str:
        """Converts newlines to the file's line ending."""
        return text.replace("\n", self._newline)

    def _block(self, node: Node, old: Any, new: Any, floor: int) -> tuple[int, int, str]:
        """Rewrites a block map or list, and returns the start and end of its old lines and their new text.

        Comments are not looked for before the offset `floor`. The new text leaves out the dash of any enclosing list
        item.
        """
        text, indent = self._text, column(self._text, node.entries[0].start)
        gaps, comments, ends = [], [], []
        for entry in node.entries:
            line = line_start(text, entry.start)
            top = self._comments_above(line, indent, floor)
            gaps.append(text[floor:top])
            comments.append(text[top:line])
            ends.append(floor := self._end_of(entry, indent))
        start = line_start(text, node.entries[0].start) - len(comments[0])
        gaps[0] = ""
        members = _new_entries(node, old, new, follows_dash=not starts_line(text, node.entries[0].start))
        staying = {member.origin for member in members if member.origin is not None}
        # Blank lines stay where they are. A comment moves with the entry below it, and stays if that is removed.
        between = [gap + ("" if place in staying else comments[place]) for place, gap in enumerate(gaps)]
        slots, passed, lines = iter(sorted(staying)), 0, []
        for member in members:
            if member.origin is None:
                like = neighbour(node, member.key)
                lines.append(self._breaks(self._style.block_entry(member.key, member.new, indent, like, node)))
                continue
            slot = next(slots) + 1
            lines += [*between[passed:slot], comments[member.origin], " " * indent]
            lines.append(self._block_entry(node.entries[member.origin], ends[member.origin], member))
            passed = slot
        return start, ends[-1], "".join(lines + between[passed:])

    def _comments_above(self, line: int, indent: int, floor: int) -> int:
        """Returns the offset at which the comment lines directly above `line` begin."""
        while line > floor and self._text.startswith(" " * indent + "#", above := line_start(self._text, line - 1)):
            line = above
        return line

    def _end_of(self, entry: NodeEntry, indent: int) -> int:
        """Returns the offset after an entry's last line, including any comments that are indented under it."""
        end = line_end(self._text, entry.node.end)
        inner_comment = re.compile(rf" {{{indent + 1},}}#")
        while inner_comment.match(self._text, end):
            end = line_end(self._text, end)
        return end

    def _block_entry(self, entry: NodeEntry, end: int, member: _NewEntry) -> str:
        """Returns the new text of an existing entry of a block map or list."""
        text, node = self._text, entry.node
        if same(member.old, member.new):
            return text[entry.start : end]
        if not _keeps_its_shape(node, member.new):
            return self._replaced(entry, end, member.new)
        if not node.is_block:
            return text[entry.start : node.start] + self._flow(node, member.old, member.new) + text[node.end : end]
        first = node.entries[0].start
        floor = min(line_end(text, entry.head_end), line_start(text, first))
        start, stop, lines = self._block(node, member.old, member.new, floor)
        if starts_line(text, first):
            return text[entry.start : start] + lines + text[stop:end]
        indent, dash = column(text, first), text[entry.start : first]
        fits_after_dash = re.match(rf" {{{indent}}}\S", lines)
        return (dash + lines[indent:] if fits_after_dash else dash.rstrip() + self._newline + lines) + text[stop:end]

    def _replaced(self, entry: NodeEntry, end: int, new: Any) -> str:
        """Returns an entry with its whole value replaced, keeping the comment on its first line."""
        text, node = self._text, entry.node
        _refuse_if_shared(node)
        is_item = isinstance(entry.key, int)
        first, below = self._style.block_value(new, column(text, entry.start), node, is_item=is_item)
        takes_lines = node.is_block or node.style in ("|", ">")
        if not takes_lines and not below and node.end > node.start:
            return text[entry.start : node.start] + first.lstrip(" ") + text[node.end : end]
        header = _COMMENT.search(text, entry.head_end if takes_lines else node.end, line_end(text, entry.head_end))
        lines = self._breaks(f"{first}{header[0] if header else ''}\n{below}")
        rest = text[line_end(text, node.end) : end]
        return text[entry.start : entry.head_end] + lines + rest

    def _flow(self, node: Node, old: Any, new: Any) -> str:
        """Returns the new text of a map or list that is written in brackets."""
        text, entries = self._text, node.entries
        stops = [*(entry.start for entry in entries[1:]), node.end]
        after = [text[entry.node.end : stop] for entry, stop in zip(entries, stops, strict=True)]
        margin = self._style.margin(entries[-1].start) if starts_line(text, entries[-1].start) else None
        line_break = self._newline + (self._style.margin(node.start) + "  " if margin is None else margin)
        space = line_break if margin is not None else "" if after[0] == "," else self._style.space
        parts = [text[node.start : entries[0].start]]
        members = _new_entries(node, old, new)
        for member in members:
            parts.append(self._flow_entry(node, member, margin))
            own = "" if member.origin is None else after[member.origin]
            was_last, is_last = member.origin == len(entries) - 1, member is members[-1]
            comment = _split(own)["comment"] or ""
            if own and was_last == is_last:
                parts.append(own)
            elif is_last:
                closing = _split(after[-1])
                needs_break = comment and "\n" not in closing["rest"]
                parts += [closing["comma"] or "", comment, line_break if needs_break else "", closing["rest"]]
            else:
                parts += [",", comment, line_break if comment else space]
        return "".join(parts)

    def _flow_entry(self, parent: Node, member: _NewEntry, margin: str | None) -> str:
        """Returns the text of one entry in brackets, without its comma."""
        text, style = self._text, self._style
        if member.origin is None:
            head = "" if member.key is None else f"{style.key(member.key, parent, in_flow=True)}:{style.space}"
            return head + self._breaks(style.flow_value(member.new, neighbour(parent, member.key), margin=margin))
        entry = parent.entries[member.origin]
        head, node = text[entry.start : entry.node.start], entry.node
        if same(member.old, member.new):
            return head + text[node.start : node.end]
        if _keeps_its_shape(node, member.new):
            return head + self._flow(node, member.old, member.new)
        _refuse_if_shared(node)
        if node.start == node.end:
            head = head.rstrip().removesuffix(":") + ": "
        return head + self._breaks(style.flow_value(member.new, node, margin=margin))


def _split(after_entry: str) -> re.Match[str]:
    """Splits the text after an entry in brackets into its comma, its comment and the rest."""
    match = _AFTER_FLOW_ENTRY.match(after_entry)
    assert match
    return match


def _refuse_if_shared(node: Node) -> None:
    if node.kind == "alias" or any(inner.is_shared for inner in node.walk()):
        raise NotEditable(_SHARED)

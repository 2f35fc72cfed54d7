"""A list of prompts as plain text for a model."""

from collections.abc import Iterator

from agent_time_machine.resources import text
from agent_time_machine.resources.prompt_models import GroupedListResult, PromptEntry
from agent_time_machine.resources.wording import count


def listing(result: GroupedListResult) -> str:
    if "prompts" not in result:
        return text.timeline(result)
    lines, session = [], None
    for entry in result["prompts"]:
        if session != (session := (entry["agent"], entry["session"])):
            lines.append(f"{entry['agent']}, session {entry['session']}:")
        lines.append(f'{entry["id"] or "(no change)"}  {entry["time"]}  "{entry["prompt"]}"')
        lines.append(f"  {'; '.join(_facts(entry))}")
    if lines:
        lines.insert(0, f"Prompts in {result['workspace']}, newest first:")
        lines.append('One prompt\'s work: time_machine_diff(snapshot_id="ID", scope="turn").')
    else:
        lines.append(f"No prompts found in {result['workspace']}.")
    return text.joined([*lines, *text.more(result["next_cursor"]), *text.notes(result["warnings"])])


def _facts(entry: PromptEntry) -> Iterator[str]:
    yield count(entry["calls"], "call")
    if total := entry.get("file_count"):
        names = entry.get("files", [])
        named = f" ({', '.join(names)}{', …' * (total > len(names))})" if names else ""
        yield f"{count(total, 'file')}{named} {entry.get('lines', '')}".rstrip()
    if "deleted_count" in entry:
        yield f"{entry['deleted_count']:,} deleted"
    if "elsewhere" in entry:
        yield f"wrote in {', '.join(entry['elsewhere'])}"
    if "test" in entry:
        yield f"last test {entry['test']}"
    if "commits" in entry:
        yield f"committed {', '.join(entry['commits'])}"
    if "subagents" in entry:
        yield f"subagents: {', '.join(entry['subagents'])}"
    if "state" in entry:
        yield entry["state"]

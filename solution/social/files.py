"""Episodes from a file of ours, from Sotopia's logs, or from a dialogue run's folder."""

from pathlib import Path

from solution.errors import InputError
from solution.files.records import read_records
from solution.runs.folder import RunFolder
from solution.social.episodes import AgentProfile, Move, RatedEpisode
from solution.social.sotopia_logs import from_sotopia

LIST_FOR_RUN = {
    "persona": "persona",
    "emotion": "emotion",
    "reply": "coherence, fluency, engagement",
}


def read_episodes(path: Path, encoding: str | None = None) -> list[RatedEpisode]:
    if path.is_dir():
        return _from_run(RunFolder(path))
    return [from_sotopia(record).parse(RatedEpisode) for record in read_records(path, encoding)]


def default_dimensions(path: Path) -> str:
    return (
        LIST_FOR_RUN.get(RunFolder(path).manifest()["task"], "sotopia")
        if path.is_dir()
        else "sotopia"
    )


def _from_run(folder: RunFolder) -> list[RatedEpisode]:
    """Each reply is an episode of one agent, with what it answers as the scenario."""
    task = folder.manifest()["task"]
    if task not in LIST_FOR_RUN:
        raise InputError(
            f"{folder.path}: is a {task} run; give a run of {', '.join(LIST_FOR_RUN)}, or a file"
        )
    replies = folder.journal.read()
    return [
        RatedEpisode(
            id=str(scored.id),
            scenario=scored.prompt,
            agents=[AgentProfile(name="B")],
            turns=[Move(speaker="B", argument=replies[scored.id].output)],
        )
        for scored in folder.scores()
        if scored.id in replies
    ]

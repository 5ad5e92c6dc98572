"""Filling the report's template."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from ppo.evaluation import Evaluation
from ppo.policy import Policy
from ppo.report import charts, sections
from ppo.report.curves import read_curves
from ppo.report.scores import UNITS
from wheelleg_gym.files import write_atomically


def write_report(
    path: Path, policies: Sequence[Policy], results: Sequence[Evaluation], verdict: Sequence[str] = ()
) -> None:
    """`policies` holds the one that each result scored."""
    names = [result.policy for result in results]
    curves = {
        place: read_curves(folder, policy.iteration)
        for place, policy in enumerate(policies)
        if names.index(names[place]) == place and (folder := policy.run_folder)
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        tasks=list(dict.fromkeys(policy.spec.name for policy in policies)),
        policies=policies,
        results=results,
        verdict=verdict,
        scores=sections.score_rows(results),
        trained=list(curves),
        learning=sections.learning_charts(curves),
        rewards=sections.reward_rows(results),
        reward_curves=sections.reward_charts(curves),
        traces=sections.trace_charts(results),
        grounds=sections.grounds(results),
        by_kind=sections.BY_KIND,
        titles=sections.TITLES,
        units=UNITS,
        frame=charts,
    )
    write_atomically(path, page.encode(errors="replace"))  # a file's name need not be valid Unicode

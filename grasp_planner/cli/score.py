"""grasp-planner score: which of a file's grasps hold the object, and with what force."""

import argparse
import gc
import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from grasp_planner.cli.flags import add_options, read_options
from grasp_planner.cli.table import format_table
from grasp_planner.mechanics import ForceOutcome, ScoreOptions, Scores, Uncertainty, score_batch
from grasp_planner.mechanics.compiled import Threads
from grasp_planner.mechanics.grasp_file import GraspFile, read_grasp_file
from grasp_planner.options import specs
from grasp_planner.spatial import Array

_TABLE_ROWS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML or JSON: the object, its load and the candidates")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every candidate")
    parser.add_argument("--plot", metavar="FILE", help="draw the best candidate, as .png, .svg or .pdf")
    parser.add_argument(
        "--robustness", action="store_true", help="estimate it under noise; any noise flag implies this"
    )
    for options_class in (ScoreOptions, Uncertainty, Threads):
        add_options(parser, options_class)


def run(args: argparse.Namespace) -> int:
    was_collecting = gc.isenabled()
    gc.disable()  # a large file makes millions of objects and no cycles
    try:
        return _score(args)
    finally:
        gc.freeze()  # or the interpreter's exit would search them all
        if was_collecting:
            gc.enable()


def _score(args: argparse.Namespace) -> int:
    fidelity = read_options(args, ScoreOptions).fidelity if "fidelity" in args else None
    file = read_grasp_file(args.file, fidelity)
    options, uncertainty = read_options(args, ScoreOptions, file.options), file.uncertainty
    if args.robustness or any(spec.name in args for spec in specs(Uncertainty)):
        uncertainty = read_options(args, Uncertainty, uncertainty)
    with ThreadPoolExecutor(read_options(args, Threads).count) as executor:
        scores = score_batch(file.batch, file.load, options, uncertainty, executor)
    warnings = file.warnings + scores.warnings(file.ids)
    if file.shares:
        warnings.append("the contacts' shares, such as weight or min_normal_force, apply to distribute only")
    if args.plot:
        _plot(args.plot, file, scores)
    if args.json:
        print(json.dumps({"grasps": _records(file, scores), "warnings": warnings}, check_circular=False))
    else:
        print(_table(file, scores))
        for warning in warnings:
            print(f"warning: {warning}", file=sys.stderr)
    return 0 if scores.feasible.any() else 1


def _records(file: GraspFile, scores: Scores) -> list[dict[str, Any]]:
    starts, outcomes = file.batch.grasp_starts.tolist(), scores.outcomes.tolist()
    wrenches, twists = (scores.equilibria.contact_wrenches + 0.0).tolist(), scores.escape_twists
    force, mass, epsilon = map(_or_null, (scores.required_force, scores.max_mass, scores.epsilon))
    metrics = {name: _or_null(found) for name, found in scores.metrics.items()}
    cups: dict[str, list[Any]] = {}
    if scores.cups:
        cups["required_vacuum"] = _or_null(scores.cups.required_vacuum)
        cups["failure"] = [failure or None for failure in scores.cups.failures]
    reasons, names = scores.reasons(), {outcome.value: outcome.name.lower() for outcome in ForceOutcome}
    return [
        {
            "id": file.ids[i],
            "feasible": outcomes[i] == ForceOutcome.HOLDS,
            "outcome": names[outcomes[i]],
            "reason": reasons[i],
            "required_force": force[i],
            "max_mass": mass[i],
            "force_closure": None if epsilon[i] is None else bool(epsilon[i]),
            "epsilon": epsilon[i],
            "contact_wrenches": wrenches[starts[i] : starts[i + 1]],
            "escape_twist": twists[i].tolist() if outcomes[i] == ForceOutcome.ESCAPES else None,
            **{key: found[i] for key, found in cups.items()},
            **{name: found[i] for name, found in metrics.items()},
        }
        for i in scores.order.tolist()
    ]


def _or_null(numbers: Array) -> list[float | None]:
    return [number if math.isfinite(number) else None for number in numbers.tolist()]


def _table(file: GraspFile, scores: Scores) -> str:
    columns = {"force (N)": scores.required_force, "epsilon": scores.epsilon}
    if np.isfinite(scores.max_normal_force) or scores.cups:
        columns["max mass (kg)"] = scores.max_mass
    columns |= {"margin (N)" if name == "margin" else name: found for name, found in scores.metrics.items()}
    reasons = scores.reasons()
    rows = [
        [
            file.ids[i],
            "yes" if scores.outcomes[i] == ForceOutcome.HOLDS else "no",
            "yes" if scores.epsilon[i] > 0 else "no",
            *(f"{found[i]:.4g}" if np.isfinite(found[i]) else "-" for found in columns.values()),
            reasons[i],
        ]
        for i in scores.order[:_TABLE_ROWS]
    ]
    table = format_table(["id", "feasible", "closure", *columns, "reason"], rows, f"<<<{'>' * len(columns)}<")
    summary = f"{scores.feasible.sum():,} of {len(file.ids):,} feasible"
    if len(file.ids) > _TABLE_ROWS:
        summary += f"; these are the first {_TABLE_ROWS}, and --json prints all"
    return f"{table}\n{summary}"


def _plot(path: str, file: GraspFile, scores: Scores) -> None:
    from grasp_planner.plots.grasps import plot_contacts

    best = scores.verdicts(file.ids, scores.order[:1])[0]
    title = f"{best.id}: {best.reason}"
    plot_contacts(path, file.batch.contacts(best.index), best.contact_wrenches, file.load, title)

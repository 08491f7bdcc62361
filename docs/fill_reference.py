"""Write reference.md from the docstrings: `./run python docs/fill_reference.py`."""

import ast
import importlib
import inspect
import itertools
import textwrap
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
# For each module: its functions and classes, each with those of its methods that are public.
PUBLIC = {
    "client": "Client:look,move_to,pick,place,pick_place,clear_bin,open_hand,close_hand,add,remove,"
    "clear_world,cancel,close Task:done,result,cancel Thing Result GoalFailed GoalTimedOut NodeUnavailable",
    "pick_place": "MoveTo Pick Place PickGoal OpenHand CloseHand Straight PalletPattern PickResult Stop "
    "PickPlanner:plan_goal,plan_from,state,propose Executor:run Hooks Plan",
    "grasping": "plan_grasps evaluate_grasps Grasp GraspPlan HandPose",
    "grasping.heap": "plan_heap",
    "perception": "View:from_depth,from_cloud perceive",
    "mechanics": "score_grasps required_force Contact Load",
    "geometry": "load_surface Obstacle",
    "world": "World:body,adding,without",
    "robot": "load_robot load_cell load_gripper Arm:tool_pose CollisionModel:in_world,allow",
    "motion": "Servo:update_joints,command_twist,command_jog,command_pose,command_compliant,follow,step "
    "Compliance solve_ik",
    "planning": "MotionPlanner:plan",
    "sim": "load_scene Simulator:step,depth_image,object_pose,is_at_rest_in",
    "trials": "run_trial run_clearing SimulatedCell:ports",
    "spatial": "pose invert transform_points",
    "errors": "InputError SolverError",
}
_HEAD = """# Reference

Made from the source by `./run python docs/fill_reference.py`. Units are SI, and poses are 4×4 arrays.
[Concepts](concepts.md) has the frames, and each [node's page](nodes) has the options.
"""


def filled():
    parts = [_HEAD]
    for module, names in PUBLIC.items():
        parts.append(f"## {module}\n")
        for name, _, methods in (each.partition(":") for each in names.split()):
            thing = getattr(importlib.import_module(f"grasp_planner.{module}"), name)
            parts += [f"### {name}\n", *_described(thing, name)]
            for method in filter(None, methods.split(",")):
                parts += _described(getattr(thing, method), f"{name}.{method}")
    return "\n".join(parts)


def _described(thing, name):
    node = _tree(thing)
    is_class = isinstance(node, ast.ClassDef)
    call = next((n for n in node.body if getattr(n, "name", "") == "__init__"), None) if is_class else node
    parts = [f"```text\n{_signature(name, call)}\n```\n"] if call else []
    parts += [f"{words}\n" for each in {node: 0, call: 0} if each and (words := ast.get_docstring(each))]
    bases = (
        [base for base in reversed(thing.__mro__) if "grasp_planner" in base.__module__] if is_class else []
    )
    rows = [] if call else [row for base in bases for row in _fields(_tree(base))]
    return (
        [*parts, "| Field | Type | Default | Meaning |\n|---|---|---|---|\n" + "".join(rows)]
        if rows
        else parts
    )


def _tree(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _signature(name, function):
    arguments = ast.unparse(function.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    result = ast.unparse(function.returns) if function.returns else "None"
    text = f"{name}({arguments})" + ("" if result == "None" else f" -> {result}")
    return textwrap.fill(text, 110, subsequent_indent="    ")


def _fields(node):
    for statement, following in itertools.zip_longest(node.body, node.body[1:]):
        if isinstance(statement, ast.AnnAssign):
            is_plain = statement.value and not isinstance(statement.value, ast.Call)
            words = " ".join(following.value.value.split()) if isinstance(following, ast.Expr) else ""
            code = [statement.target, statement.annotation, statement.value if is_plain else None]
            cells = [f"`{ast.unparse(each)}`" if each else "" for each in code] + [words]
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    PAGE.write_text(filled())

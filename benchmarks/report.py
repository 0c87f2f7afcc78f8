"""Turns measured results into the tables of docs/benchmarks.md and its chart."""

import html
import re
import statistics

from peers import EAGERFLOW, EAGERFLOW_EAGER, TF_GRAPH

# The speed-up aimed for over the fastest peer, and the step's direct matrix arithmetic in GFLOP.
TARGETS = {
    "face_cnn": (3, 0.99),
    "tiny_mlp": (4, 0.0),
    "flipout_cnn": (4, 0.76),
    "wide_mlp": (2, 0.41),
    "convnet": (3, 1.84),
    "resnet20": (2, 15.6),
    "lstm": (2, 2.03),
    "transformer": (3, 11.3),
}
FIXED_COSTS = {
    "import_and_first_op": ("import and first op", 4),
    "add_4x4": ("add, 4x4", 3),
    "gradient_4x4": ("gradient, 4x4", 2),
    "function_call_4x4": ("function call, 4x4", 1),
    "predict_one_row": ("predict one row", 2),
    "fused_chain_4m": ("fused chain, 4M elements", 1.5),
    "matmul_2048": ("matmul 2048³", 1),
    "pipeline_20k_rows": ("pipeline, 20,000 rows", 10),
}
CPP = "Eagerflow, C++"


def peers_of(row):
    return {label: result for label, result in row.items() if not label.startswith("Eagerflow")}


def fastest_peer(row):
    times = ((label, result["ms_per_step"]) for label, result in peers_of(row).items())
    return min(times, key=lambda pair: pair[1])


def speedup(row, contestant=EAGERFLOW):
    return fastest_peer(row)[1] / row[contestant.label]["ms_per_step"]


def figure(value):
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


def duration(microseconds):
    return (
        f"{figure(microseconds)} µs" if microseconds < 1000 else f"{figure(microseconds / 1e3)} ms"
    )


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def machine_sentence(results):
    return (
        "Measured on {cores} cores of an {processor}, against TensorFlow {tf}, PyTorch {torch} "
        "and JAX {jax}.".format(**results["machine"])
    )


def training_table(results):
    training = results["training"]
    labels = [EAGERFLOW.label, *dict.fromkeys(p for r in training.values() for p in peers_of(r))]
    rows = [
        [name]
        + [figure(row[label]["ms_per_step"]) if label in row else "" for label in labels]
        + [f"**{speedup(row):.2f}x**", f"{TARGETS[name][0]}x"]
        + [f"{TARGETS[name][1] / row[EAGERFLOW.label]['ms_per_step'] * 1e3:.0f}"]
        for name, row in training.items()
    ]
    return table(["ms per step", *labels, "speed-up", "target", "GFLOP/s"], rows)


def conditions_table(results):
    rows = []
    for name, row in results["training"].items():
        scaled = [
            f"{speedup(each):.2f}x" if peers_of(each) else "the peers crash"
            for each in results["scaled"][name].values()
        ]
        rows.append(
            [
                name,
                f"{speedup(row, EAGERFLOW_EAGER):.2f}x",
                *scaled,
                f"{speedup(results['avx2'][name]):.2f}x",
            ]
        )
    return table(["speed-up", "`run_eagerly`", "scale 0.7", "scale 1.6", "AVX2 only"], rows)


def overheads_table(results):
    rows = []
    for name, row in results["training"].items():
        ours = row[EAGERFLOW.label]
        leanest = min(result["peak_mb"] for result in peers_of(row).values())
        rows.append(
            [
                name,
                f"{ours['first_epoch_extra_s']:.2f} s",
                f"{ours['peak_mb']} MB",
                f"{leanest} MB",
                f"{results['shared_cores'][name]:.2f}x",
            ]
        )
    header = ["", "first epoch's extra time", "peak memory", "leanest peer's", "slow-down of two"]
    return table(header, rows)


def fixed_costs_table(results):
    costs = results["fixed_costs"]
    rows = []
    for case, (title, target) in FIXED_COSTS.items():
        best = min(result[case] for result in peers_of(costs).values() if case in result)
        times = [duration(result[case]) if case in result else "" for result in costs.values()]
        rows.append(
            [title, *times, f"**{best / costs[EAGERFLOW.label][case]:.2f}x**", f"{target}x"]
        )
    labels = [label.replace(TF_GRAPH.label, "TF") for label in costs]
    return table(["", *labels, "speed-up", "target"], rows)


def beside_tensorflow_table(results, suite):
    ours, theirs = (results[suite][each.label] for each in (EAGERFLOW, TF_GRAPH))
    cases = [case for case in ours if case != "peak_mb"]
    return table(
        ["", "Eagerflow", "TF"], [[c, duration(ours[c]), duration(theirs[c])] for c in cases]
    )


def feature_speedups(results, label):
    """For each case that a peer has too: the speed-up over the fastest, and which that is."""
    times = results["features"]
    speedups = {}
    for case, ours in times[label].items():
        rivals = [
            (theirs[case], peer) for peer, theirs in peers_of(times).items() if case in theirs
        ]
        if rivals:
            speedups[case] = min(rivals)[0] / ours, min(rivals)[1]
    return speedups


def features_table(results):
    python, cpp = (feature_speedups(results, label) for label in (EAGERFLOW.label, CPP))

    def median(speedups, pattern):
        chosen = [ratio for case, (ratio, _) in speedups.items() if re.fullmatch(pattern, case)]
        return f"{statistics.median(chosen):.1f}x" if chosen else ""

    def both_medians(pattern):
        return ", ".join(filter(None, (median(each, pattern) for each in (python, cpp))))

    ends, rows = ["small/float32", "large/float32", "small/float64", "large/float64"], []
    for family in dict.fromkeys(case.split("/")[0] for case in python):
        ratios = [ratio for case, (ratio, _) in python.items() if case.startswith(family + "/")]
        rows.append(
            [family, str(len(ratios)), str(sum(ratio < 1 for ratio in ratios))]
            + [both_medians(f"{family}/.*/{end}") for end in ends]
        )
    columns = [end.replace("/", " ") for end in ends]
    return table(["median speed-up: Python, C++", "cases", "slower", *columns], rows)


def slowest_features_table(results):
    times, speedups = results["features"], feature_speedups(results, EAGERFLOW.label)
    rows = []
    for case in sorted(speedups, key=speedups.get)[:12]:
        ratio, peer = speedups[case]
        ours = [times[label].get(case) for label in (EAGERFLOW.label, CPP)]
        rows.append(
            [case.replace("/", ", "), *(duration(time) if time else "" for time in ours)]
            + [f"{duration(times[peer][case])} ({peer.removesuffix(' graph')})", f"{ratio:.2f}x"]
        )
    return table(["the least speed-ups", "Python", "C++", "fastest peer", "speed-up"], rows)


def memory_table(results):
    rows = [[case, f"{kib} KiB"] for case, kib in results["memory"].items() if case != "peak_mb"]
    return table(["", "growth of resident memory"], rows)


def step_costs_table(results):
    costs = results["step_costs"]
    return table(["", "cost"], [[case, costs[case]] for case in costs if case != "peak_mb"])


def styles_table(results):
    rows = [[style, figure(time)] for style, time in results["styles"].items()]
    return table(["convnet written with", "ms per step"], rows)


def chart(results):
    """A bar for each workload's speed-up, with a tick at its target."""
    training = results["training"]
    left, row_height, width = 110, 30, 720
    unit = 440 / max(max(speedup(row), TARGETS[name][0]) for name, row in training.items())
    height = 70 + row_height * len(training)
    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="22" font-weight="bold">'
        "Training speed, as a multiple of the fastest peer's</text>",
    ]
    for index, (name, row) in enumerate(training.items()):
        top, ratio, tick = 38 + index * row_height, speedup(row), left + unit * TARGETS[name][0]
        note = html.escape(f"{ratio:.1f}x {fastest_peer(row)[0]}")
        parts += [
            f'<text x="{left - 8}" y="{top + 15}" text-anchor="end">{html.escape(name)}</text>',
            f'<rect x="{left}" y="{top}" width="{unit * ratio:.0f}" height="21" fill="#5b8fd9"/>',
            f'<path d="M{tick:.0f} {top - 2}v25" stroke="#d9730d" stroke-width="2"/>',
            f'<text x="{left + 452}" y="{top + 15}">{note}</text>',
        ]
    parts += [
        f'<path d="M{left + unit:.0f} 34V{height - 32}" stroke="#1c2430" stroke-dasharray="3"/>',
        f'<text x="{left}" y="{height - 12}" fill="#66707e">'
        "Dashed line: the fastest peer. Orange tick: the target.</text>",
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#1c2430">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


SECTIONS = {
    "machine": machine_sentence,
    "training": training_table,
    "conditions": conditions_table,
    "overheads": overheads_table,
    "fixed costs": fixed_costs_table,
    "features": features_table,
    "slowest features": slowest_features_table,
    "memory": memory_table,
    "step costs": step_costs_table,
    "styles": styles_table,
    "control flow": lambda results: beside_tensorflow_table(results, "control_flow"),
    "pipelines": lambda results: beside_tensorflow_table(results, "pipelines"),
}


def write(results, docs):
    """Replaces what lies between `<!-- NAME -->` and `<!-- end -->` in the page."""
    page = docs / "benchmarks.md"
    page.write_text(
        re.sub(
            r"<!-- ([a-z ]+) -->.*?<!-- end -->",
            lambda found: f"<!-- {found[1]} -->\n{SECTIONS[found[1]](results)}\n<!-- end -->",
            page.read_text(),
            flags=re.DOTALL,
        )
    )
    (docs / "benchmarks.svg").write_text(chart(results))

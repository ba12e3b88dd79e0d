"""How many null replicates `solve` runs at an answer. It goes by the design, never by the clock."""

import math

from haplopower.methods.base import Outputs
from haplopower.study.plan import Design
from haplopower.study.true_level import nulls_for_a_cut_off

# The most null replicates for each of the study's own: fewer for a slow method or a large sample.
_FEWEST_TIMES, _MOST_TIMES, _PEOPLE_FOR_EACH = 20, 200, 500_000
_USUAL_ALPHA, _AMPLE_REJECTIONS = 0.05, 50
_SHARE_FOR_PRECISION = 0.1  # of the most, that is spent beyond what a cut-off needs


def _is_slow(twin: Design, method_key: str, outputs: Outputs) -> bool:
    """Whether it resamples its null distribution, or runs Python for each replicate."""
    resamples = any(test.floor for test in outputs.tests.values())
    return resamples or twin.simulator.holds_the_interpreter or twin.analyses[method_key].method.holds_the_interpreter


def null_count(twin: Design, method_key: str, outputs: Outputs, alpha: float, replicates: int) -> int:
    """Enough to see the level and place a cut-off. If that is out of reach, more than `replicates` would be wasted."""
    times = min(max(_PEOPLE_FOR_EACH // twin.simulator.layout.people, _FEWEST_TIMES), _MOST_TIMES)
    most = replicates * (_FEWEST_TIMES if _is_slow(twin, method_key, outputs) else times)
    if (needed := nulls_for_a_cut_off(alpha)) > most:
        return replicates
    ample = min(replicates * _USUAL_ALPHA, _AMPLE_REJECTIONS) / alpha
    return max(replicates, needed, math.floor(round(min(ample, _SHARE_FOR_PRECISION * most), 6)))

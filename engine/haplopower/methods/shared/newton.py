"""Newton-Raphson under a linear hypothesis, which also finds the parameters that have no finite maximum."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.cox import likelihood as cox
from haplopower.methods.shared import mixture, three_class
from haplopower.numerics.arrays import Flags, Floats
from haplopower.numerics.jit import by_type, inline, leaf, routine
from haplopower.numerics.linalg import cholesky, cholesky_solve, copy, forward_solve
from haplopower.numerics.rows import fill

Model = three_class.ThreeClass | mixture.Mixture | cox.Cox
evaluate = by_type(
    {three_class.ThreeClass: three_class.evaluate, mixture.Mixture: mixture.evaluate, cox.Cox: cox.evaluate}
)

# Bounds on twice the gain that a step promises. The last step is taken on trust, so errors are far smaller.
FOR_TESTS, FOR_ESTIMATES, _AT_THE_LIMIT = 1e-4, 1e-11, 1e-9
_SMALL_STEP = 0.05
_MOST_STEPS = 100
_SATURATED, _OUT_OF_RANGE = 20.0, 200.0  # sizes of a parameter
_LEAST_REACH, _REACH_SHARE = 3.0, 0.4  # a step is cut to this length or, if more, this share of the largest parameter
_LONGEST_STRIDE = 8.0
ROUNDING, SHORTEST_STEP = 1e-13, 1e-12  # as a share of the log-likelihood; and where halving a step ends


class Solver(NamedTuple):
    """The first rows of `directions` span the values that theta may take."""

    directions: Floats
    factor: Floats  # Cholesky factor of the information in those directions
    step: Floats
    stride: Floats
    base: Floats
    diverged: Flags  # for each of theta


@routine
def empty_solver(size: int) -> Solver:
    return Solver(
        np.empty((size, size)), np.empty((size, size)), np.empty(size), np.empty(size), np.empty(size),
        np.empty(size, np.bool_),
    )  # fmt: skip


@leaf
def constrain(solver: Solver, hypothesis: Floats, occupied: Flags) -> int:
    """Free those rows of `hypothesis` that move a parameter with people behind it. Return how many there are."""
    free = 0
    for row in range(len(hypothesis)):
        matters = False
        for j in range(len(occupied)):
            solver.directions[free, j] = hypothesis[row, j]
            if occupied[j] and hypothesis[row, j] != 0.0:
                matters = True
        if matters:
            free += 1
    return free


@inline
def set_direction(solver: Solver, direction: int, parameter: int) -> None:
    """Let it move that parameter alone."""
    set_unit(solver.directions[direction], parameter)


@inline
def set_unit(vector: Floats, position: int) -> None:
    fill(vector, 0.0)
    vector[position] = 1.0


@inline
def project(solver: Solver, free: int, vector: Floats) -> None:
    """Put the components of `vector` in the free directions into `solver.step`."""
    for a in range(free):
        total = 0.0
        for j in range(len(vector)):
            total += solver.directions[a, j] * vector[j]
        solver.step[a] = total


@leaf
def factorise(solver: Solver, free: int, information: Floats) -> bool:
    """Factor the information in the free directions, and say whether it is positive definite."""
    directions, factor = solver.directions, solver.factor
    for a in range(free):
        for b in range(a + 1):
            factor[a, b] = 0.0
        for j in range(len(information)):
            if directions[a, j]:
                project(solver, a + 1, information[j])
                for b in range(a + 1):
                    factor[a, b] += directions[a, j] * solver.step[b]
    return cholesky(factor, free)


@leaf
def standard_error(solver: Solver, free: int, contrast: Floats) -> float:
    """Of contrast'theta, after `factorise`."""
    project(solver, free, contrast)
    return math.sqrt(forward_solve(solver.factor, solver.step, free))


@leaf
def move(solver: Solver, direction: int, distance: float, theta: Floats) -> None:
    for j in range(len(theta)):
        theta[j] += distance * solver.directions[direction, j]


@inline
def out_of_reach(loglik: float, gain: float, steps: int, to_beat: float) -> bool:
    """Whether six times the gain that the next step promises would still leave a climb well short of `to_beat`."""
    return loglik + 3.0 * gain + (0.5 if steps else 3.0) < to_beat


@inline
def _runs_off(step: float, last_stride: float, gain: float) -> bool:
    """Under separation, Newton's step stays near 1, keeps its direction, and promises little."""
    return 0.7 < abs(step) < 1.5 and step * last_stride > 0.0 and gain < 2.0


@leaf
def maximise(model: Model, solver: Solver, free: int, theta: Floats, tolerance: float, to_beat: float) -> float:
    return climb(model, solver, free, theta, evaluate(model, theta), tolerance, to_beat)


@leaf
def climb(
    model: Model, solver: Solver, free: int, theta: Floats, loglik: float, tolerance: float, to_beat: float
) -> float:
    """From `theta`, just evaluated, return the maximum, or its limit under separation; NaN if the steps ran out.

    Near a finite maximum both the step and its gain vanish. Under separation the gain vanishes but the step stays
    near 1, which is how `solver.diverged` is found. Such a parameter's stride doubles with each step, so that the
    limit takes 6 passes and not 20. Once `to_beat` is out of reach, a climb gives up with what it promises.
    """
    step, stride = solver.step, solver.stride
    for a in range(free):
        stride[a] = 0.0
    size = 0.0
    for steps in range(_MOST_STEPS):
        definite = factorise(solver, free, model.information)
        project(solver, free, model.score)
        gain, longest, size = cholesky_solve(solver.factor, step, free), 0.0, 0.0
        for a in range(free):
            longest = max(longest, abs(step[a]))
        for j in range(len(theta)):
            size = max(size, abs(theta[j]))
        if gain < (tolerance if longest < _SMALL_STEP else _AT_THE_LIMIT):
            for j in range(len(theta)):
                solver.diverged[j] = False
                for a in range(free):
                    if abs(step[a]) >= _SMALL_STEP and solver.directions[a, j] != 0.0:
                        solver.diverged[j] = True
            if longest < _SMALL_STEP:
                for a in range(free):
                    move(solver, a, step[a], theta)
            return loglik + 0.5 * gain
        if definite and out_of_reach(loglik, gain, steps, to_beat):
            return loglik + 0.5 * gain
        if size > _OUT_OF_RANGE or not math.isfinite(gain):
            break

        copy(theta, solver.base)
        reach = max(_LEAST_REACH, _REACH_SHARE * size)
        for a in range(free):
            stretch = min(_LONGEST_STRIDE, 2.0 * abs(stride[a])) if _runs_off(step[a], stride[a], gain) else 1.0
            stride[a] = math.copysign(stretch, step[a])
            move(solver, a, stride[a] * min(abs(step[a]), reach), theta)
        reached, length = evaluate(model, theta), min(1.0, reach / longest)
        while not reached >= loglik - ROUNDING * abs(loglik) and length * longest > SHORTEST_STEP:  # halve a plain step
            copy(solver.base, theta)
            for a in range(free):
                stride[a] = 0.0
                move(solver, a, length * step[a], theta)
            reached, length = evaluate(model, theta), 0.5 * length
        loglik = reached
    # Where covariates and classes together separate the data, the limit can lie beyond the range of exp.
    for j in range(len(theta)):
        solver.diverged[j] = True
    return loglik if size > _SATURATED else np.nan


@leaf
def small_sample_factor(n: int, parameters: int, df: int) -> float:
    """Bartlett's factor for a likelihood ratio of linear models; `parameters` counts the residual deviation."""
    return max(0.0, n - parameters + 0.5 * df) / n

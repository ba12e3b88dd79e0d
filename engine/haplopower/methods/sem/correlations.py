"""The second stage: polychoric and polyserial correlations given the covariates, with the margins held fixed."""

import math
from typing import NamedTuple

import numpy as np

from haplopower.methods.sem.margins import SLOPES, Margins, add_multiple, fill
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.normal import add_quadrant_change, area_below, density
from haplopower.numerics.special import exp

LARGEST = 0.999
POLYCHORIC, POLYSERIAL, HALF_COUNT = range(3)


class Pair(NamedTuple):
    """Work on two variables. The last axis is the person."""

    weight: Floats  # [first's threshold, second's threshold]: of the quadrant below both, in the probability
    independent: Floats  # the probability at a correlation of 0
    probability: Floats
    first: Floats  # its derivatives in the correlation
    second: Floats
    term: Floats  # scratch


@leaf
def cross_table(margins: Margins, a: int, b: int, table: Ints) -> None:
    """One counting pass for each cell, since that vectorises and a scatter does not."""
    rows, columns = margins.level[a], margins.level[b]
    for x in range(3):
        for y in range(3):
            count, row, column = 0, np.int8(x), np.int8(y)
            for i in range(len(rows) if x <= margins.cuts[a] and y <= margins.cuts[b] else 0):
                count += (rows[i] == row) & (columns[i] == column)
            table[x, y] = count


@leaf
def one_way(table: Ints) -> int:
    """1 if no two people are ordered oppositely by the variables, -1 if none are ordered alike, else 0."""
    alike = opposite = 0
    for cell in range(9):
        for later in range(3 * (cell // 3 + 1), 9):
            both = table[cell // 3, cell % 3] * table[later // 3, later % 3]
            alike += both * (later % 3 > cell % 3)
            opposite += both * (later % 3 < cell % 3)
    return int(opposite == 0) - int(alike == 0)


@leaf
def _level_probability(margins: Margins, v: int, level: int, i: int) -> float:
    total = 1.0 * (level == margins.cuts[v])
    for cut in range(max(0, level - 1), min(level + 1, margins.cuts[v])):
        total += (1.0 if cut == level else -1.0) * 0.5 * math.erfc(-margins.bound[v, cut, i] / math.sqrt(2.0))
    return total


@leaf
def _aim_at_empty_cells(margins: Margins, a: int, b: int, table: Ints, pair: Pair) -> None:
    """Make the pair's probability that of falling in any empty cell."""
    fill(pair.independent, 0.0)
    for corner in range(4):
        fill(pair.weight[corner // 2, corner % 2], 0.0)
    for x in range(margins.cuts[a] + 1):
        for y in range(margins.cuts[b] + 1):
            for i in range(len(pair.independent) if table[x, y] == 0 else 0):
                pair.independent[i] += _level_probability(margins, a, x, i) * _level_probability(margins, b, y, i)
                for e in range(2):
                    for f in range(2):
                        pair.weight[e, f, i] += ((x == e) - (x == e + 1)) * ((y == f) - (y == f + 1))


@leaf
def _aim_at_own_cells(margins: Margins, a: int, b: int, pair: Pair) -> None:
    for i in range(len(pair.independent)):
        pair.independent[i] = margins.probability[a, i] * margins.probability[b, i]
    for e in range(margins.cuts[a]):
        for f in range(margins.cuts[b]):
            for i in range(len(pair.independent)):
                pair.weight[e, f, i] = margins.sign[a, e, i] * margins.sign[b, f, i]


@leaf
def _move_polychoric(margins: Margins, a: int, b: int, old: float, rho: float, pair: Pair) -> None:
    first, second, inverse = pair.first, pair.second, 1.0 / (1.0 - rho * rho)
    scale = math.sqrt(inverse) / (2.0 * math.pi)
    fill(first, 0.0)
    fill(second, 0.0)
    for e in range(margins.cuts[a]):
        for f in range(margins.cuts[b]):
            x, y, weight = margins.bound[a, e], margins.bound[b, f], pair.weight[e, f]
            add_quadrant_change(x, y, weight, old, rho, pair.probability)
            for i in range(len(first)):
                distance = (x[i] * x[i] + y[i] * y[i] - 2.0 * rho * x[i] * y[i]) * inverse
                height = scale * weight[i] * exp(-0.5 * distance)
                first[i] += height
                second[i] += height * (rho + x[i] * y[i] - rho * distance) * inverse


@leaf
def _move_polyserial(margins: Margins, a: int, b: int, rho: float, pair: Pair) -> None:
    """The probability is of the SNP's level given the trait."""
    first, second, probability, trait = pair.first, pair.second, pair.probability, margins.residual[b]
    inverse = 1.0 / math.sqrt(1.0 - rho * rho)
    for i in range(len(first)):
        probability[i], first[i], second[i] = margins.top[a, i], 0.0, 0.0
    for e in range(margins.cuts[a]):
        bound, sign, term = margins.bound[a, e], margins.sign[a, e], pair.term
        for i in range(len(first)):
            t = (bound[i] - rho * trait[i]) * inverse
            height = density(t)
            term[i] = sign[i] * height
            probability[i] += sign[i] * area_below(t, height)
        for i in range(len(first)):
            t, speed = (bound[i] - rho * trait[i]) * inverse, (rho * bound[i] - trait[i]) * inverse**3
            first[i] += term[i] * speed
            second[i] += term[i] * (bound[i] * inverse**3 + speed * (3.0 * rho * inverse**2 - t * speed))


@leaf
def _likelihood_slopes(pair: Pair, precision: float) -> tuple[float, float]:
    """The log-likelihood's two derivatives; NaN if someone's probability is lost in the error of computing it."""
    slope = curvature = lost = 0.0
    for i in range(len(pair.first)):
        inverse = 1.0 / pair.probability[i]
        score = pair.first[i] * inverse
        slope += score
        curvature += pair.second[i] * inverse - score * score
        lost += 0.0 if pair.probability[i] > precision * pair.independent[i] else 1.0
    return (math.nan if lost else slope), curvature


@leaf
def _half_count_slopes(pair: Pair, direction: int) -> tuple[float, float]:
    expected = change = 0.0
    for i in range(len(pair.first)):
        expected += pair.probability[i]
        change += pair.first[i]
    return direction * math.log(2.0 * max(expected, 1e-300)), direction * change / expected


@leaf
def _solve(margins: Margins, a: int, b: int, kind: int, direction: int, pair: Pair) -> float:
    """Newton's steps inside a bracket. Return the correlation, with `pair` up to date, or NaN."""
    x, y = margins.residual[a], margins.residual[b]
    guess = min(max(dot(x, y) * len(x) / (dot(x, x) * dot(y, y)), -1.2), 1.2)  # a scoring step from 0
    rho, old, low, high = min(max(guess, -0.9), 0.9) if kind == POLYSERIAL else math.sin(guess), 0.0, -1.0, 1.0
    for i in range(len(x)):
        pair.probability[i] = pair.independent[i]
    for _ in range(80):
        if kind == POLYSERIAL:
            _move_polyserial(margins, a, b, rho, pair)
        else:
            _move_polychoric(margins, a, b, old, rho, pair)
        if kind == HALF_COUNT:
            slope, curvature = _half_count_slopes(pair, direction)
        else:
            slope, curvature = _likelihood_slopes(pair, 1e-14 if kind == POLYSERIAL else 1e-9)
        step = -slope / curvature if curvature < 0.0 else math.nan
        if abs(step) < 1e-6 * (1.0 - rho * rho):
            return rho + step
        if abs(rho) == LARGEST and slope * rho >= 0.0:
            return rho
        low, high = (rho, high) if (rho < 0.0 if math.isnan(slope) else slope > 0.0) else (low, rho)
        old, halfway = rho, 0.5 * (rho + (high if low == rho else low))
        rho = rho + step if max(low, 0.5 * (rho - 1.0)) < rho + step < min(high, 0.5 * (rho + 1.0)) else halfway
        rho = min(max(rho, -LARGEST), LARGEST)
    return math.nan


@routine
def correlation(margins: Margins, a: int, b: int, table: Ints, pair: Pair) -> float:
    """Variable b may be continuous; if not, `table` is theirs.

    A table that runs one way only, as under D' = 1, has its maximum likelihood at ±1. The estimate is then the
    correlation at which half a person is expected in the empty cells: in a 2 × 2 table, the usual correction.
    """
    direction = one_way(table) if margins.cuts[b] else 0
    kind = HALF_COUNT if direction else POLYCHORIC if margins.cuts[b] else POLYSERIAL
    if direction:
        _aim_at_empty_cells(margins, a, b, table, pair)
    else:
        _aim_at_own_cells(margins, a, b, pair)
    rho = _solve(margins, a, b, kind, direction, pair)
    if direction and not math.isnan(rho):
        _aim_at_own_cells(margins, a, b, pair)
        for i in range(len(pair.independent)):
            pair.probability[i] = pair.independent[i]
        _move_polychoric(margins, a, b, 0.0, rho, pair)
    return rho


@leaf
def _threshold_term(margins: Margins, v: int, cut: int, other: int, rho: float, term: Floats) -> None:
    """The derivative of each person's probability in one threshold of v."""
    bound, inverse = margins.bound[v, cut], 1.0 / math.sqrt(1.0 - rho * rho)
    if margins.cuts[other] == 0:
        for i in range(len(term)):
            term[i] = (
                margins.sign[v, cut, i] * inverse * density((bound[i] - rho * margins.residual[other, i]) * inverse)
            )
        return
    for i in range(len(term)):
        term[i] = margins.top[other, i] * margins.height[v, cut, i]
    for f in range(margins.cuts[other]):
        theirs, sign, height = margins.bound[other, f], margins.sign[other, f], margins.height[v, cut]
        for i in range(len(term)):
            t = (theirs[i] - rho * bound[i]) * inverse
            term[i] += height[i] * sign[i] * area_below(t, density(t))


@leaf
def pair_influence(
    margins: Margins, a: int, b: int, rho: float, spread: float, covariates: Floats, pair: Pair, of: Floats, out: Floats
) -> float:
    """Set `out` to each person's influence on the correlation, both direct and through the margins' (Muthén, 1984).

    `of` has the influence on the margins' statistics, and `spread` is a continuous b's standard deviation. Return the
    information in the direct part.
    """
    width, score, weight, term = SLOPES + len(covariates), pair.first, pair.second, pair.term
    for i in range(len(out)):
        inverse = 1.0 / pair.probability[i]
        score[i] *= inverse
        weight[i], out[i] = score[i] * inverse, score[i]
    information, trait = dot(score, score), margins.residual[b]
    for v, other in ((a, b), (b, a)):
        for cut in range(margins.cuts[v]):
            _threshold_term(margins, v, cut, other, rho, term)
            for i in range(len(out)):
                term[i] *= weight[i]
            _take_location(term, 1.0, covariates, of[v * width :], cut, out)
            if margins.cuts[other] == 0:  # the trait's mean and variance move the same probability
                _take_location(term, -rho / spread, covariates, of[b * width :], 0, out)
                add_multiple(out, -rho * dot(term, trait) / (2.0 * spread**2), of[b * width + 1])
        if margins.cuts[v] == 0:  # and the trait's own density
            for i in range(len(out)):
                term[i] = score[i] * trait[i]
            _take_location(term, -1.0 / spread, covariates, of[b * width :], 0, out)
            own = 0.0
            for i in range(len(out)):
                own += term[i] * trait[i] - score[i]
            add_multiple(out, -own / (2.0 * spread**2), of[b * width + 1])
    for i in range(len(out)):
        out[i] /= information
    return information


@leaf
def _take_location(term: Floats, scale: float, covariates: Floats, of: Floats, cut: int, out: Floats) -> None:
    """Subtract what acts through one threshold, and through the slopes, which move it the other way."""
    total = 0.0
    for i in range(len(term)):
        total += term[i]
    add_multiple(out, -scale * total, of[cut])
    for j in range(len(covariates)):
        add_multiple(out, scale * dot(term, covariates[j]), of[SLOPES + j])

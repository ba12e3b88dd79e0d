"""SKAT's statistic, and the p-values of SKAT (Wu and others, 2011) and of SKAT-O (Lee and others, 2012)."""

import math

import numpy as np

from haplopower.methods.gene_tests.deviates import Deviates, has_normal_scores, shrinkage
from haplopower.methods.gene_tests.scores import Scores
from haplopower.methods.gene_tests.spectrum import Spectrum, spectrum_of
from haplopower.methods.gene_tests.variants import Variants, combine
from haplopower.methods.valid.model import Regression
from haplopower.numerics.arrays import Floats
from haplopower.numerics.jit import leaf, routine
from haplopower.numerics.linalg import dot
from haplopower.numerics.quadratic import COARSE, FINE, Form, central_form, power_sum, quantile, tail
from haplopower.numerics.tails import SMALLEST_P, gamma_tail
from haplopower.numerics.tridiagonal import find_eigenvalues

# The burden's shares of the statistic, as in R's SKAT.
SHARES = np.array([0.0, 0.01, 0.04, 0.09, 0.16, 0.25, 0.5, 0.999])
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_FEW_DF, _NEARLY_ALL = 3.0, 0.97  # see `_with_full_spread`
_ALL_BURDEN = 1e-8  # of the variance, that is left beside the burden


@routine
def _sum_of_squares(
    model: Regression, variants: Variants, scores: Scores, deviates: Deviates, classical: bool
) -> float:
    """Σ (weight × score)², with each score as its deviate, less its null mean.

    Variants that share a few carriers have deviates that leap together. So the sum is at most that of the plain
    scores, shrunk as the saddlepoint shrinks the one combination of the variants in which those scores point.
    """
    direction, squares, plain, mean = np.zeros(len(variants.weights)), 0.0, 0.0, 0.0
    for j in range(len(direction)):
        if scores.variances[j]:
            variance = variants.weights[j] ** 2 * scores.variances[j]
            squares, mean = squares + variance * deviates.values[j] ** 2, mean + variance * deviates.means[j]
            direction[j] = variants.weights[j] ** 2 * scores.values[j]
            plain += direction[j] * scores.values[j]
    if squares > mean and not classical and not has_normal_scores(model):
        combine(variants, direction, model.design[-1])
        squares = max(mean, min(squares, plain * shrinkage(model, model.design[-1])))
    return squares - mean


@routine
def _chi_square_with_tail(p: float, df: float) -> float:
    return quantile(central_form(np.empty(0), 1.0, df, 0.0), p, df)


@routine
def _with_full_spread(excess: float, mean: float, spread: float, spectrum: Spectrum) -> float:
    """The statistic that would have this one's tail if its terms had the whole variance of a χ², and not that share.

    They have their tails, so it is as if each had fewer df. That holds for a sum of many, and less for a few.
    """
    squares = dot(spectrum.diagonal, spectrum.diagonal) + 2.0 * dot(spectrum.beside, spectrum.beside)
    scale = (squares + spectrum.df * spectrum.scale**2) / mean
    df = mean / scale
    fewer = df * spread + (1.0 - spread) * min(df, _FEW_DF)
    if excess <= 0.0 or fewer > _NEARLY_ALL * df:
        return max(0.0, mean + excess)
    p = gamma_tail(fewer + excess / scale, fewer)
    return max(mean + excess, scale * _chi_square_with_tail(p, df)) if p > SMALLEST_P else mean + excess


@routine
def statistic_of(
    model: Regression, variants: Variants, scores: Scores, deviates: Deviates, classical: bool
) -> tuple[float, Spectrum]:
    """SKAT's statistic, made to have the null distribution that normal scores would give it; and that distribution."""
    weights, mean, squares, spread = np.zeros(len(variants.weights)), 0.0, 0.0, 0.0
    for j in range(len(weights)):
        if scores.variances[j]:
            weights[j] = variants.weights[j] * math.sqrt(deviates.scales[j])
            own = weights[j] ** 2 * scores.variances[j]
            mean, squares, spread = mean + own, squares + own * own, spread + own * own * deviates.spreads[j]
    spectrum = spectrum_of(variants, scores, weights)
    if not squares > 0.0:
        return math.nan, spectrum
    excess = _sum_of_squares(model, variants, scores, deviates, classical)
    return _with_full_spread(excess, mean, spread / squares, spectrum), spectrum


@routine
def _form_of(diagonal: Floats, beside: Floats, spectrum: Spectrum, factor: float) -> tuple[Form, Floats]:
    """It takes over the matrix, and scales the spectrum's rest by `factor`. With the eigenvectors' first entries."""
    leading = np.empty(len(diagonal))
    find_eigenvalues(diagonal, beside, leading)
    for k in range(len(diagonal)):
        diagonal[k] = max(diagonal[k], 0.0)
    return central_form(diagonal, factor * spectrum.scale, spectrum.df, factor * spectrum.shift), leading


@routine
def _null_of_blend(spectrum: Spectrum, share: float) -> Form:
    """Of (1 - share) × SKAT's statistic + share × the burden's square. That stretches only the first direction."""
    diagonal, beside = spectrum.diagonal.copy(), spectrum.beside.copy()
    for k in range(len(diagonal)):
        diagonal[k], beside[k] = (1.0 - share) * diagonal[k], (1.0 - share) * beside[k]
    stretch = 1.0 + spectrum.size * share / (1.0 - share)
    diagonal[0], beside[0] = stretch * diagonal[0], math.sqrt(stretch) * beside[0]
    return _form_of(diagonal, beside, spectrum, 1.0 - share)[0]


@routine
def skat_test(spectrum: Spectrum, statistic: float) -> tuple[float, float]:
    """The statistic over its null mean, and its p-value."""
    form = _null_of_blend(spectrum, 0.0)
    return statistic / (power_sum(form, 1) + form.shift), tail(form, statistic, FINE)[0]


@routine
def _matched_quantile(form: Form, p: float) -> float:
    """That of a χ² with the same mean, variance and kurtosis, as Lee and others take it."""
    second = power_sum(form, 2)
    df = second * second / power_sum(form, 4)
    standard = (_chi_square_with_tail(p, df) - df) / math.sqrt(df)
    return power_sum(form, 1) + form.shift + standard * math.sqrt(second)


@leaf
def _room_left(limits: Floats, per_square: float, x: float) -> float:
    """The most that SKAT's statistic can be without any blend passing its limit, where the burden's z is x."""
    room = math.inf
    for k in range(len(SHARES)):
        room = min(room, (limits[k] - SHARES[k] * per_square * x * x) / (1.0 - SHARES[k]))
    return room


@routine
def _chance_of_any(spectrum: Spectrum, limits: Floats, classical: bool) -> float:
    """That some blend passes its limit, as an integral over the burden's z, x.

    Given x, SKAT's statistic is first × x² plus a noncentral form. Lee and others put in its place a central one with
    the same mean, and the same variance over all x.
    """
    first, coupling = spectrum.diagonal[0], spectrum.beside[0] ** 2 / spectrum.diagonal[0]
    diagonal, per_square = spectrum.diagonal[1:].copy(), spectrum.size * first
    diagonal[0] -= coupling
    crossed = 2.0 * coupling * diagonal[0]  # half the variance of the term in x
    form, leading = _form_of(diagonal, spectrum.beside[1:].copy(), spectrum, 1.0)
    mean, is_certain = power_sum(form, 1) + form.shift, power_sum(form, 1) < _ALL_BURDEN * first
    narrowing = math.sqrt(power_sum(form, 2) / (power_sum(form, 2) + crossed))
    per_room, last = first + coupling if classical or is_certain else first, math.inf
    for k in range(len(SHARES)):
        last = min(last, math.sqrt(max(limits[k], 0.0) / (SHARES[k] * per_square + (1.0 - SHARES[k]) * per_room)))
    chance = math.erfc(last / math.sqrt(2.0))
    if is_certain:
        return chance
    for node in range(len(_POINTS)):
        x = 0.5 * last * (_POINTS[node] + 1.0)
        room = _room_left(limits, per_square, x) - per_room * x * x
        if classical:
            room = mean + (room - mean) * narrowing
        else:
            for k in range(len(leading)):
                form.offsets[k] = coupling * (x * leading[k]) ** 2
        chance += (
            last * _WEIGHTS[node] * math.exp(-0.5 * x * x) / math.sqrt(2.0 * math.pi) * tail(form, room, COARSE)[0]
        )
    return chance


@routine
def optimal_test(spectrum: Spectrum, statistic: float, burden_z: float, classical: bool) -> tuple[float, float]:
    """The burden's share in the blend that has the smallest p-value, and a p-value that allows for that choice."""
    if math.isnan(burden_z) or len(spectrum.diagonal) == 1:
        return 0.0, skat_test(spectrum, statistic)[1]
    square = spectrum.size * spectrum.diagonal[0] * burden_z * burden_z
    forms, limits, smallest, best = [_null_of_blend(spectrum, share) for share in SHARES], np.empty(len(SHARES)), 2.0, 0
    for k in range(len(SHARES)):
        limits[k] = (1.0 - SHARES[k]) * statistic + SHARES[k] * square
        p = tail(forms[k], limits[k], COARSE)[0]
        if p < smallest:
            smallest, best = p, k
    if not SMALLEST_P < smallest < 1.0:
        return SHARES[best], smallest
    for k in range(len(SHARES)):
        if classical:
            limits[k] = _matched_quantile(forms[k], smallest)
        elif k != best:
            limits[k] = quantile(forms[k], smallest, limits[k])
    chance = _chance_of_any(spectrum, limits, classical)
    if not classical:
        chance = max(chance, smallest)
    return SHARES[best], max(min(chance, len(SHARES) * smallest, 1.0), SMALLEST_P)

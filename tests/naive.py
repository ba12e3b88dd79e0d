"""Short, slow versions of the kernels. They share no code with the package."""

from itertools import product

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, logsumexp


def ordered_pairs(calls, allele_counts, phased=False):
    """Every ordered pair of haplotypes that gives one person's calls[locus, 2]."""
    ways = [
        list(product(range(count), repeat=2)) if a < 0 else sorted({(a, b), (b, a)})
        for (a, b), count in zip(calls.tolist(), allele_counts, strict=True)
    ]
    pairs = [tuple(zip(*way, strict=True)) for way in product(*ways)]
    if not phased:
        return pairs
    typed = calls[:, 0] >= 0
    return [pair for pair in pairs if np.array(pair[0])[typed].tolist() in calls[typed].T.tolist()]


def people_pairs(batch, r=0):
    counts = [len(locus.alleles) for locus in batch.layout.loci]
    return [ordered_pairs(calls, counts, batch.layout.phased) for calls in batch.alleles[r].transpose(2, 0, 1)]


def em(pairs, rng, starts=8, iterations=300):
    """The best log-likelihood from random starts, and its frequencies."""
    names = sorted({haplotype for own in pairs for pair in own for haplotype in pair})
    number = {name: position for position, name in enumerate(names)}
    person, a, b = np.array([(i, number[x], number[y]) for i, own in enumerate(pairs) for x, y in own]).T
    fits = []
    for _ in range(starts):
        f = rng.dirichlet(np.ones(len(names)))
        for _ in range(iterations):
            totals = np.bincount(person, f[a] * f[b])
            f = np.bincount(a, f[a] * f[b] / totals[person], len(names)) / len(pairs)
        fits.append((np.log(np.bincount(person, f[a] * f[b])).sum(), dict(zip(names, f, strict=True))))
    return max(fits, key=lambda fit: fit[0])


def genotype_loglik(batch, frequencies, r=0):
    """From frequencies by allele numbers, without listing other haplotypes."""
    haplotypes, f = np.array(list(frequencies)), np.array(list(frequencies.values()))
    low = np.minimum(haplotypes[:, None], haplotypes[None])
    high = np.maximum(haplotypes[:, None], haplotypes[None])
    loglik = 0.0
    for a, b in batch.alleles[r].transpose(2, 1, 0):
        possible = (((low == np.minimum(a, b)) & (high == np.maximum(a, b))) | (a < 0)).all(axis=2)
        if batch.layout.phased:
            is_a, is_b = (((haplotypes == side) | (a < 0)).all(axis=1) for side in (a, b))
            possible &= (is_a | is_b)[:, None]
        loglik += np.log(f @ possible @ f)
    return loglik


def copy_weights(pairs, frequencies, haplotype):
    weights = np.zeros((len(pairs), 3))
    for row, own in zip(weights, pairs, strict=True):
        for a, b in own:
            row[(a == haplotype) + (b == haplotype)] += frequencies.get(a, 0) * frequencies.get(b, 0)
    return weights / weights.sum(axis=1, keepdims=True)


def mixture_fit(y, weights, design, binary=True, firth=False):
    """Maximise over design[person, class, predictor]. Return the maximum, the estimates and their errors."""

    def loglik(theta):
        eta = design @ theta[: design.shape[2]]
        if binary:
            return np.log((weights * expit((2 * y[:, None] - 1) * eta)).sum(axis=1)).sum()
        return logsumexp(stats.norm.logpdf(y[:, None], eta, np.exp(theta[-1])), axis=1, b=weights).sum()

    def penalty(theta):
        risk = expit(design @ theta)
        return np.linalg.slogdet(np.einsum("ik,ikj,ikl->jl", weights * risk * (1 - risk), design, design))[1] / 2

    size = design.shape[2] + (not binary)
    best = optimize.minimize(
        lambda t: -loglik(t) - (penalty(t) if firth else 0), np.zeros(size), jac="3-point", tol=1e-7
    )
    steps = 1e-3 * np.eye(size)
    hessian = [
        [sum(s * t * loglik(best.x + s * a + t * b) for s in (1, -1) for t in (1, -1)) / 4e-6 for a in steps]
        for b in steps
    ]
    return -best.fun, best.x, np.sqrt(np.abs(np.diag(np.linalg.pinv(-np.array(hessian)))))


def btn_design(covariates, columns=("additive", "dominance")):
    """The paper's coding, for covariates[covariate, person]."""
    codes = {"additive": [-1, 0, 1], "dominance": [0, 1, 0]}
    n = covariates.shape[1]
    genetic = [np.tile(code, (n, 1)) for code in ([1, 1, 1], *(codes[name] for name in columns))]
    return np.stack(genetic + [np.tile(z[:, None], 3) for z in covariates], axis=2).astype(float)

"""What is said of a user's own function."""

from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import ERROR
from haplopower.methods.plugin_method import Plugin
from haplopower.methods.results import Details, Fit, as_json, fit_of
from haplopower.methods.view import View


class PluginView(View):
    @staticmethod
    def examine(method: Plugin, batch: Batch, key: int) -> Fit[Details]:
        fit = fit_of(method, batch, method.fit(batch, key, 0), Details())
        fit.options = as_json(method.options)
        if message := fit.choices.pop(ERROR):
            fit.explain(f"There is no result: it raised {message}")
        return fit

"""A folder's replicates as one table, with scenarios and methods by number and label in place of their keys."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from haplopower.errors import InputError, suggestion
from haplopower.study.columns import with_keys
from haplopower.study.store import Store


def labelled_replicates(store: Store, target: str | None) -> pa.Table:
    """A twin's rows stand under each scenario that shares it. What the folder holds beyond the study is left out."""
    record, parts, targets = store.record, [], set()
    for number, scenario in enumerate(record.scenarios):
        designs = [key for key in dict.fromkeys((scenario.key, scenario.twin_key)) if key is not None]
        for method, key in ((method, key) for method in scenario.methods for key in designs):
            for _, path in store.chunks(key, method.key):
                rows = pq.read_table(path).drop_columns(["scenario_key", "method_key", "method_name"])
                targets.update(rows["target"].unique().to_pylist())
                wanted = pc.field("replicate") < record.count(key, method.key)
                rows = rows.filter(wanted if target is None else wanted & (pc.field("target") == target))
                labels = {"scenario": number, "method": method.full_label, "twin": key != scenario.key}
                columns = {name: pa.repeat(label, len(rows)) for name, label in labels.items()}
                parts.append(pa.table(columns | dict(zip(rows.column_names, rows.columns, strict=True))))
    if not parts:
        raise InputError(f"{store.folder} holds no replicates yet. Run its study.")
    if target is not None and target not in targets:
        raise InputError(f"no replicate has the target {target}. {suggestion(target, sorted(targets))}")
    return with_keys(record, pa.concat_tables(parts))

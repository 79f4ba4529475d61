"""One object a metric. To add one, write its file and name it in this list."""

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.scoring.metrics.errant import Errant
from gec_eb_lib.scoring.metrics.gleu import Gleu
from gec_eb_lib.scoring.metrics.green import Green
from gec_eb_lib.scoring.metrics.m2 import MaxMatch
from gec_eb_lib.scoring.metrics.metric import Metric

METRICS: dict[str, Metric] = {metric.name: metric for metric in (MaxMatch(), Errant(), Gleu(), Green())}


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise GecError(unknown("metric", name, METRICS))
    return METRICS[name]

"""The replay driver: files in, by packet time alone."""

import time

from nidsd.daemon.capture.playlist import Playlist
from nidsd.daemon.capture.stream import StoppedError
from nidsd.daemon.config import Config
from nidsd.daemon.outputs.outputs import refuse_clashes
from nidsd.daemon.outputs.summary import log_summary
from nidsd.daemon.pipeline import Listener, Pipeline
from nidsd.daemon.progress import progress_bar
from nidsd.daemon.stop import Stop
from nidsd.features.errors import InputError
from nidsd.models.store import load_model


def replay(config: Config, listener: Listener | None = None) -> None:
    began = time.monotonic()
    model = load_model(config.model)
    with Stop() as stop:
        try:
            playlist = Playlist(config.pcap, config.filter, stop)
        except StoppedError:
            return
        refuse_clashes(config, [config.model, *(entry.path for entry in playlist.entries)])
        pipeline = Pipeline(config, model, playlist.names, listener=listener)
        _serve_metrics(config, pipeline)
        fault = _play(playlist, pipeline)
        pipeline.finish()
        pipeline.outputs.close()
    log_summary(pipeline, time.monotonic() - began)
    if fault:
        raise fault


def _play(playlist: Playlist, pipeline: Pipeline) -> InputError | None:
    """A fault in a file is returned, so that everything before it is still judged."""
    try:
        with progress_bar("Replaying", playlist.size) as show:
            for _ in playlist.play(pipeline.meter, on_wait=pipeline.meter.flush):
                show(playlist.position)
    except InputError as fault:
        return fault
    return None


def _serve_metrics(config: Config, pipeline: Pipeline) -> None:
    if endpoint := config.metrics_endpoint:
        from nidsd.daemon.outputs.metrics import registry_of
        from nidsd.daemon.outputs.server import MetricsServer

        MetricsServer(endpoint).start(registry_of(pipeline, [], {}), lambda: True)

"""A decoded frame as a player shows it: with square pixels, one field, ordinary colours, and the right way round."""

from typing import Any

import numpy as np

from brickwork.sources.decoding import opening

_HDR = 16, 18  # The numbers of the PQ and HLG curves.


class Display:
    """For one stream, and one thread. It keeps FFmpeg's filters, which are slow to set up for HDR."""

    def __init__(self, stream: Any) -> None:
        self._pixel_shape = float(stream.sample_aspect_ratio or 1)
        self._graphs: dict[tuple[object, ...], Any] = {}

    def pixels(self, frame: Any, side: int | None = None) -> np.ndarray:
        """`side` is the most pixels that one may have."""
        width, height = frame.width * max(self._pixel_shape, 1), frame.height / min(self._pixel_shape, 1)
        opening.check_pixels(round(width), round(height))
        scale = min(1, (side or 1e9) / max(width, height))
        size = max(1, round(width * scale)), max(1, round(height * scale))
        if frame.interlaced_frame or frame.color_trc in _HDR:
            frame = self._filtered(frame)
        pixels = frame.to_ndarray(format="rgb24", interpolation="AREA", width=size[0], height=size[1])
        return np.ascontiguousarray(_turned(pixels, frame.side_data.get("DISPLAYMATRIX")))

    def _filtered(self, frame: Any) -> Any:
        """These filters need no other frame, so a frame is the same however it was reached."""
        import av

        key = frame.width, frame.height, frame.format.name, frame.interlaced_frame, frame.color_trc
        if key not in self._graphs:
            graph = av.filter.Graph()
            shape = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
            steps = [("buffer", f"{shape}:colorspace={int(frame.colorspace)}:range={int(frame.color_range)}")]
            if frame.interlaced_frame:
                steps.append(("field", "top"))
            if frame.color_trc in _HDR:
                steps.append(("scale", "out_transfer=iec61966-2-1:out_primaries=bt709:intent=relative_colorimetric"))
            steps += [("format", "rgb24"), ("buffersink", "")]
            graph.link_nodes(*(graph.add(name, settings or None) for name, settings in steps)).configure()
            self._graphs = {key: graph}
        self._graphs[key].push(frame)
        return self._graphs[key].pull()


def _turned(pixels: np.ndarray, matrix: Any) -> np.ndarray:
    if matrix is None:
        return pixels
    (across, down_by_x, _), (across_by_y, down, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
    if abs(down_by_x) > abs(across):
        pixels, across, down = pixels.swapaxes(0, 1), across_by_y, down_by_x
    return pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]

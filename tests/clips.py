"""Small videos, and a camera on loopback, for the tests."""

import contextlib
import io
import re
import socket
import struct
import threading
import time
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageOps
from samples import digits, write


def frame_of(digit, number=0):
    picture = ImageOps.expand(Image.fromarray(digits(digit, number, number + 1)[0]).resize((56, 56)), (12, 4))
    return np.asarray(picture.convert("RGB"))


def video(frames, times=None, container="mp4", rotation=0, options=None, tags=None):
    """`times` are in milliseconds. The default is ten frames a second."""
    with av.open(file := io.BytesIO(), "w", format=container, options=options) as output:
        output.metadata.update(tags or {})
        stream = output.add_stream("mpeg4", rate=10, options={"qmax": "2", "g": "5"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.codec_context.time_base = stream.time_base = Fraction(1, 1000)
        for at, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = times[at] if times else 100 * at, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return with_rotation(file.getvalue()) if rotation else file.getvalue()


def with_rotation(mp4):
    """As a phone that is held upright marks its clips: to be turned a quarter clockwise."""
    upright = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 2**30)
    at = mp4.index(upright, mp4.index(b"tkhd"))
    return mp4[:at] + struct.pack(">9i", 0, 65536, 0, -65536, 0, 0, 0, 0, 2**30) + mp4[at + 36 :]


def write_seconds(path, seconds, **options):
    """A clip that shows one digit for each second."""
    return write(path, video([frame_of(digit) for digit in seconds for _ in range(10)], **options))


@contextlib.contextmanager
def rtsp_camera(frames, seconds):
    """Serves the frames once, over that many seconds. Yields its address."""
    stream = video(frames, container="mpegts")
    packets = [stream[at : at + 7 * 188] for at in range(0, len(stream), 7 * 188)]
    description = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:track\r\n"
    replies = {
        "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(description)}\r\n\r\n{description}",
        "SETUP": "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\nSession: 1\r\n\r\n",
    }

    def serve(server):
        with contextlib.suppress(OSError), server.accept()[0] as client:
            method = ""
            while method != "PLAY":
                request = client.recv(4096).decode()
                method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                client.sendall((f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n" + replies.get(method, "\r\n")).encode())
            for number, packet in enumerate(packets):
                client.sendall(
                    struct.pack(">cBHBBHII", b"$", 0, len(packet) + 12, 0x80, 33, number, 90 * number, 1) + packet
                )
                time.sleep(seconds / len(packets))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        yield f"rtsp://viewer:secret@127.0.0.1:{server.getsockname()[1]}/line"

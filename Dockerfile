# docker build -t brickwork . && docker run -p 8000:8000 -v shop:/data -e BRICKWORK_TOKEN=a-long-secret brickwork
FROM python:3.13 AS build
COPY . /source
RUN python -m venv /opt/brickwork && /opt/brickwork/bin/pip install --no-cache-dir "/source[video,heic]"

FROM python:3.13-slim
COPY --from=build /opt/brickwork /opt/brickwork
RUN useradd --uid 10001 --create-home brickwork && install -d -o brickwork /data
USER brickwork
# The volume keeps the model, the encoder, and the token that the server makes and prints if none is given.
ENV PATH=/opt/brickwork/bin:$PATH BRICKWORK_CACHE=/data/cache XDG_CONFIG_HOME=/data/config
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
CMD ["brickwork", "serve", "/data/model", "--host", "0.0.0.0"]

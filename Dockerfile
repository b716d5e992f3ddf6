ARG BASE_IMAGE=python:3.14.8-slim-trixie

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements/serve.txt ./
RUN python3 -m venv /opt/mien && /opt/mien/bin/pip install --no-deps --only-binary :all: -r serve.txt
COPY . ./
RUN /opt/mien/bin/pip install --no-deps . && /opt/mien/bin/pip check

FROM ${BASE_IMAGE}
COPY --from=build /opt/mien /opt/mien
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home mien && mkdir /models && install -d -o mien -g mien /storage
ENV PATH=/opt/mien/bin:$PATH MIEN_MODEL_DIR=/models
USER 10001
EXPOSE 8000
# Liveness only: a replica that has lost Redis still serves stills, and a restart would not help it.
HEALTHCHECK --interval=10s --timeout=10s --start-period=3m \
    CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["mien"]
CMD ["serve", "--host", "0.0.0.0"]

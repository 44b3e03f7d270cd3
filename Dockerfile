# The full image has the C++ compiler that pyjpegls needs.
FROM python:3.14 AS build

# "[gpu]" adds torch, for a worker with an NVIDIA card. "[train]" adds all that training needs.
ARG EXTRAS=""

COPY pyproject.toml README.md /source/
COPY isthmus /source/isthmus
RUN python -m venv /opt/isthmus && /opt/isthmus/bin/pip install --no-cache-dir "/source${EXTRAS}"

FROM python:3.14-slim

COPY --from=build /opt/isthmus /opt/isthmus
RUN useradd --uid 10001 --create-home isthmus \
    && install --directory --owner isthmus --group isthmus --mode 700 /data

USER 10001
ENV ISTHMUS_DATA_DIR=/data PATH=/opt/isthmus/bin:$PATH
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["isthmus"]
# It starts only with ISTHMUS_TRUSTED_PROXIES or ISTHMUS_TLS_CERTIFICATE set: see docs/network.md.
CMD ["serve", "--host", "0.0.0.0"]

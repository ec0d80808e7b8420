FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY analysis analysis
COPY app app
COPY frontend frontend
COPY migrations migrations
RUN python -m venv /opt/rlwm \
    && /opt/rlwm/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
# rclone copies backups to RLWM_BACKUP_REMOTE.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends rclone \
    && rm -r /var/lib/apt/lists/*
COPY --from=build /opt/rlwm /opt/rlwm
# The home folder takes the caches of numba and matplotlib.
RUN useradd --create-home --uid 10001 rlwm \
    && install --directory --owner rlwm --mode 700 /data /data/backups
USER rlwm
ENV PATH=/opt/rlwm/bin:$PATH RLWM_DATA=/data PYTHONUNBUFFERED=1
# Compile the models now. numba compiles them again only on another kind of processor.
RUN python -c "import rlwm_lab.server.warm"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["rlwm", "serve", "--host", "0.0.0.0"]

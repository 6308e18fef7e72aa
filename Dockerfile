# docker build -t motionserve:cpu .
# docker build -t motionserve-cuda:gpu --target cuda .
#
# Both stand on one Python, because every node of a Ray cluster must run the same version.
FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore

FROM base AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM base AS service
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install "$(echo /wheel/*.whl)[simulate]"
# Without ray_bootstrap_config.yaml in HOME, Ray asks metadata addresses which cloud it is on.
RUN useradd --uid 10001 --user-group --create-home motionserve \
    && echo '{}' > /home/motionserve/ray_bootstrap_config.yaml \
    && install --directory --owner motionserve --group motionserve /cache /data
ENV HOME=/home/motionserve \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    NUMBA_CACHE_DIR=/cache/numba \
    NUMBA_CPU_NAME=generic \
    HF_HOME=/cache/huggingface \
    MOTIONSERVE_CACHE_DIR=/cache \
    MOTIONSERVE_DATA_DIR=/data \
    MOTIONSERVE_HOST=0.0.0.0
# Compile the solvers now, for any CPU, so that no start or request waits for that.
RUN python -m motionserve.deployments.jobs.precompile \
    && chown --recursive motionserve:motionserve /cache /home/motionserve
WORKDIR /home/motionserve
EXPOSE 8000
HEALTHCHECK --start-period=10m --interval=15s --timeout=10s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["motionserve"]
CMD ["serve"]

# CUDA and cuDNN come as wheels. The container runtime brings the driver.
FROM service AS cuda
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install "$(echo /wheel/*.whl)[cuda]"
# Some device plugins only mount the driver's files, in /usr/local/nvidia.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001:10001

FROM service AS cpu
USER 10001:10001

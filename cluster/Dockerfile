# The image of every node in ray.yaml and rayjob.yaml. From the root of the repository:
#
#   docker build --file cluster/Dockerfile --tag registry.example/tolman:0.2.0 .
#
# It also runs a study by itself, into a folder that user 1000 may write to:
#
#   docker run --volume "$PWD/runs:/runs" IMAGE tolman run experiment=t2_detour output_dir=/runs
FROM python:3.11-slim-bookworm

# Ray's launcher reaches the workers with ssh and rsync. KubeRay's probes may call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

# torch comes first, so that its layer outlasts edits. By default it brings gigabytes of CUDA;
# set TORCH_INDEX to PyTorch's index of CPU builds to do without.
ARG TORCH_INDEX=""
WORKDIR /opt/tolman
COPY constraints.txt ./
RUN pip install --no-cache-dir ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} \
    "$(grep '^torch==' constraints.txt)"

COPY pyproject.toml README.md LICENSE ./
COPY agents agents
COPY conf conf
COPY envs envs
COPY experiments experiments
COPY platform platform
# The launcher, KubeRay and job submission need ray[default], which Tolman itself does not.
RUN pip install --no-cache-dir --constraint constraints.txt . 'ray[default]'

RUN useradd --create-home --uid 1000 tolman
ENV RAY_USAGE_STATS_ENABLED=0
USER 1000
# The driver imports your own modules from here.
WORKDIR /home/tolman
CMD ["tolman", "--help"]

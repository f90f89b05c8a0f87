# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11.14-slim-bookworm AS base
ENV PATH=/opt/polarity/bin:$PATH PYTHONUNBUFFERED=1

FROM base AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src

# The dependencies have a layer of their own, which a change to the source leaves cached.
# The hub extra lets a scorer run a published model that has a member from Hugging Face.
COPY pyproject.toml constraints.txt ./
RUN python -m venv /opt/polarity \
 && python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*p['dependencies'], *p['optional-dependencies']['hub'], *p['optional-dependencies']['opensearch'], sep='\n')" > requirements.txt \
 && /opt/polarity/bin/pip install --constraint constraints.txt --requirement requirements.txt

COPY LICENSE README.md ./
COPY ensemble ensemble
COPY polarity_stream polarity_stream
COPY stream stream
RUN /opt/polarity/bin/pip install --no-deps .

FROM build AS build-desk
RUN /opt/polarity/bin/pip install --constraint constraints.txt ".[local]"

FROM base AS parts
RUN useradd --uid 10001 --user-group --create-home polarity \
 && install -d -o polarity -g polarity /var/lib/polarity /var/cache/polarity
COPY --from=build /opt/polarity /opt/polarity
WORKDIR /app
COPY --chown=polarity:polarity deploy/image/ ./
USER 10001:10001

# It stays writable, because a processor unlike the builder's needs its own compiled code.
ENV NUMBA_CACHE_DIR=/var/cache/polarity
RUN python warm.py

CMD ["polarity", "--help"]

# For `polarity up`: Java and Apache Kafka too, so that a container downloads nothing.
FROM parts AS desk
USER root
RUN apt-get update \
 && apt-get install --yes --no-install-recommends default-jre-headless \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build-desk /opt/polarity /opt/polarity
USER 10001:10001
RUN python -c "from stream.kafka.local.jars import classpath; classpath()"

# The last stage is the one that is built by default.
FROM parts

# One image for the web side and the workers. Models are downloaded at first use, into /cache.
FROM python:3.14-slim

WORKDIR /app
COPY pyproject.toml requirements.lock ./
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode \
        --requirement pyproject.toml --extra mysql --extra celery --extra s3 --constraint requirements.lock
COPY . .
RUN uv pip install --system --no-cache --compile-bytecode --no-deps . \
    && useradd --create-home --uid 1000 eventalign \
    && install --directory --owner eventalign /data /cache

USER eventalign
WORKDIR /data
ENV EVENTALIGN_HOME=/data XDG_CACHE_HOME=/cache
ENTRYPOINT ["eventalign"]
CMD ["--help"]

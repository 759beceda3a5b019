# The image of docker-compose.yml's service `hvsm`.
FROM python:3.12-slim
WORKDIR /app
COPY . .
RUN pip install --no-cache-dir ".[serve]" && useradd --create-home hvsm
USER hvsm

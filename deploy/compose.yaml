# The scheduler and the dashboard:
#   CUTLINE_FOLDER=/srv/cutline CUTLINE_PASSWORD=... docker compose -f deploy/compose.yaml up -d
# The folder holds cutline.toml, and user 10001 must be able to write to it.
services:
  cutline:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0]
    environment:
      CUTLINE_PASSWORD: ${CUTLINE_PASSWORD:?choose a password for the dashboard}
    env_file:
      - path: ${CUTLINE_FOLDER:?name the folder that holds cutline.toml}/secrets.env
        required: false
    volumes:
      - ${CUTLINE_FOLDER}:/data
    ports:
      - 127.0.0.1:8050:8050
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8050/healthz')"]
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped

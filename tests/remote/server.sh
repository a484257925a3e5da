#!/bin/sh
# Runs a real Hindsight server on loopback, with no LLM and two small models, installing it in FOLDER the first time.
# usage: tests/remote/server.sh FOLDER [PORT]
set -eu
mkdir -p "$1"
cd "$1"
PORT=${2:-8888}
EMBED=sentence-transformers/all-MiniLM-L6-v2
RERANK=cross-encoder/ms-marco-MiniLM-L6-v2

if [ ! -d models ]; then
    "${PYTHON:-python3}" -m venv peer
    peer/bin/pip install torch==2.13.0
    # With dateparser 1.5.1 the server loses the dates in a query.
    peer/bin/pip install 'hindsight-api-slim[all]==1.2.0' dateparser==1.4.2
    for model in $EMBED $RERANK; do
        HF_HOME=$PWD/downloading peer/bin/python -c "import huggingface_hub as hub
hub.snapshot_download('$model', allow_patterns=['*.json', '*.txt', 'model.safetensors'])"
    done
    mv downloading models
fi

HOME_OF_SERVER=$PWD/home-$PORT
mkdir -p "$HOME_OF_SERVER"
set --
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root
    chown nobody "$HOME_OF_SERVER"
    set -- setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups
fi
exec env -i PATH=/usr/bin:/bin LANG=C.UTF-8 HOME="$HOME_OF_SERVER" HF_HOME="$PWD/models" \
    PYTHONPYCACHEPREFIX="$PWD/home-$PORT/bytecode" \
    HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 DO_NOT_TRACK=1 ORT_DISABLE_TELEMETRY=1 \
    LITELLM_LOCAL_MODEL_COST_MAP=True FASTMCP_CHECK_FOR_UPDATES=off \
    HINDSIGHT_API_HOST=127.0.0.1 HINDSIGHT_API_PORT="$PORT" HINDSIGHT_API_LLM_PROVIDER=none \
    HINDSIGHT_API_EMBEDDINGS_LOCAL_MODEL=$EMBED HINDSIGHT_API_RERANKER_LOCAL_MODEL=$RERANK \
    HINDSIGHT_API_ENABLE_RERANKING="${RERANKING:-true}" \
    HINDSIGHT_API_DATABASE_URL="pg0://hindsight$PORT:$((PORT + 6656))" "$@" peer/bin/hindsight-api

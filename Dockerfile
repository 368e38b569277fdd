# docker build -t keysetd .
# docker run -p 8080:8080 -e KEYSETD_DATABASE_URL -e KEYSETD_JWT_SECRET -e KEYSETD_OPENFGA_URL keysetd

FROM debian:12-slim AS build
WORKDIR /src
COPY .ci/install .ci/
RUN .ci/install build
COPY . .
RUN make -j"$(nproc)" && strip build/keysetd

FROM debian:12-slim
# libmariadb3 includes the caching_sha2_password plugin, which MySQL 8 asks for.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates libcsv3 libcurl4 libglib2.0-0 libhiredis0.14 libjansson4 libjose0 \
        libmariadb3 libmicrohttpd12 libodbc2 libpq5 libsodium23 libsqlite3-0 libssl3 libyaml-0-2 \
        zlib1g \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/keysetd /usr/local/bin/
COPY config/bisheng.yaml /etc/keysetd/

USER 65532:65532
ENV KEYSETD_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["keysetd"]
CMD ["serve", "--config", "/etc/keysetd/bisheng.yaml"]

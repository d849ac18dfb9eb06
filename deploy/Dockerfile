FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY migrations migrations
COPY crates crates
# A checkout on Windows has a text file in place of this link.
RUN ln -sfn ../../migrations crates/place-adapters-pg/migrations \
    && cargo build --release --locked --bin place \
    && strip target/release/place

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/place /usr/local/bin/
USER 65532:65532
ENV PLACE_HTTP__LISTEN=0.0.0.0:8084
EXPOSE 8084
ENTRYPOINT ["place"]
CMD ["serve"]

FROM golang:1.27 AS build
WORKDIR /src
COPY . .
RUN scripts/release.sh --tree /out && mkdir /state

# The image has no llama-server: set PGJURY_MODEL_URL, or PGJURY_MODEL=none.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out /usr
COPY --from=build --chown=65532:65532 /state /var/lib/pgjury
COPY --from=build --chown=65532:65532 /state /tmp
USER 65532:65532
ENV PGJURY_LISTEN=0.0.0.0:6543 PGJURY_STORE=/var/lib/pgjury/store.db PGJURY_LOG_FORMAT=json
VOLUME /var/lib/pgjury
EXPOSE 6543
ENTRYPOINT ["/usr/bin/pgjury"]
CMD ["serve"]

# Build from the root of the repository: docker build -f examples/gateway/Dockerfile -t mcptack-gateway .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /mcptack ./cmd/mcptack

# This is enough for remote servers. For local ones, start from an image with their runtime, such as node:22-alpine.
FROM alpine:3.22
RUN adduser -D -u 10001 mcptack && install -d -o mcptack -m 700 /var/lib/mcptack
COPY --from=build /mcptack /usr/local/bin/mcptack
USER 10001
ENV MCPTACK_HOME=/var/lib/mcptack
VOLUME /var/lib/mcptack
WORKDIR /etc/mcptack
EXPOSE 8443
ENTRYPOINT ["mcptack"]
CMD ["gateway", "serve", "--config", "mcp.json", "--lock", "mcp.lock", "--listen", ":8443", "--tls-cert", "tls/cert.pem", "--tls-key", "tls/key.pem"]

# This image has not been built by the project's tests or its CI. From the repository's root:
#   docker build -f deploy/Dockerfile -t tidemark .
FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm ci --ignore-scripts --omit=dev --omit=optional

FROM node:22-slim
WORKDIR /app
COPY --from=build /app/package.json /app/schema.graphql ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/prisma prisma
COPY --from=build /app/dist dist
COPY --from=build /app/examples examples
RUN chmod +x dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/tidemark && install -d -o node /data
ENV NODE_ENV=production HOST=0.0.0.0 TIDEMARK_DATA_DIR=/data
USER node
# Holds the embedded database, when there is no DATABASE_URL.
VOLUME /data
EXPOSE 4000
HEALTHCHECK --interval=10s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT || 4000}/readyz`).then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["tidemark"]
CMD ["serve"]

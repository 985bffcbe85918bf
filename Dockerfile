FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/kubedrift \
    && pip --python /opt/kubedrift/bin/python install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/kubedrift /opt/kubedrift
ENV PATH=/opt/kubedrift/bin:$PATH KUBECACHEDIR=/tmp/cache
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
EXPOSE 9847
ENTRYPOINT ["kubedrift"]
CMD ["--help"]

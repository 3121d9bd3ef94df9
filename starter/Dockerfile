FROM python:3.13-slim
WORKDIR /app
COPY . .
RUN pip install --no-cache-dir -e ".[postgres]" && useradd desk && install -d -o desk /data
USER desk
ENV DESK_DATA=/data
EXPOSE 8000
CMD ["python", "-m", "agent_desk", "--host", "0.0.0.0"]

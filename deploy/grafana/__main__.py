"""Write the dashboards' JSON."""

from deploy.grafana.files import rendered

for path, text in rendered().items():
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}")

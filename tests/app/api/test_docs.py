import re

from opentelemetry import trace

from tests.support.cases import post_case


def test_the_docs_load_everything_from_this_server(client):
    urls = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)

    assert len(urls) == 4
    assert all(url.startswith("/docs/") and client.get(url).status_code == 200 for url in urls)


def test_the_openapi_document_describes_the_contract(client):
    document = client.get("/openapi.json").json()

    upload = document["paths"]["/api/v1/cases"]["post"]
    assert "multipart/form-data" in upload["requestBody"]["content"]
    assert "application/problem+json" in upload["responses"]["default"]["content"]
    assert "results" in document["components"]["schemas"]["CaseView"]["properties"]
    operations = [each for path, item in document["paths"].items() if path != "/healthz" for each in item.values()]
    assert all(operation.get("security") for operation in operations)


def test_no_trace_is_made_even_where_a_provider_is_set_up(api, monkeypatch):
    asked = []

    class Provider(trace.TracerProvider):
        def get_tracer(self, name, *args, **kwargs):
            asked.append(name)
            return trace.NoOpTracer()

    monkeypatch.setattr(trace, "_TRACER_PROVIDER", Provider())

    post_case(api)

    assert asked == []

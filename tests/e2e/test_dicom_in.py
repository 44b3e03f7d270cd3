from tests.models.inputs.samples import scan
from tests.support.cases import CASES
from tests.support.peers import LOOPBACK, dcmtk
from tests.support.servers import Server, free_port
from tests.support.studies import STUDIES, STUDY_UID, image, names_in, studies


def test_an_acknowledged_image_outlives_a_killed_server_and_becomes_a_case(tmp_path):
    server, port = Server(tmp_path, ISTHMUS_QUIET_SECONDS="3"), free_port()
    server.command += ["--dicom-port", str(port)]

    def store(number):
        (tmp_path / "image.dcm").write_bytes(image(number, pixels=scan()))
        return dcmtk("storescu", "-aet", "SCANNER", "-aec", "ISTHMUS", LOOPBACK, port, tmp_path / "image.dcm")

    with server, server.client("admin") as admin:
        admin.post("/api/v1/admin/senders", json={"title": "SCANNER", "address": LOOPBACK}).raise_for_status()
        assert store(1).returncode == 0
        server.kill()
        server.start()
        assert store(2).returncode == 0

        [study] = studies(admin)
        study = admin.get(f"{STUDIES}/{study['id']}", params={"wait": 60}).json()
        case = admin.get(f"{CASES}/{study['case_id']}", params={"wait": 60}).json()

    assert (case["status"], case["created_by"], len(case["results"])) == ("done", "SCANNER", 2)
    assert names_in(case) == ["Series 1, image 1", "Series 1, image 2"]
    assert not any(each in server.output() for each in ("Anna", "A-100", STUDY_UID))

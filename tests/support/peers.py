"""Other makers' DICOM programs: Orthanc as a PACS, DCMTK's tools, and dicom3tools' validator."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import httpx

from tests.needs import need
from tests.support.servers import Process, free_port

LOOPBACK = "127.0.0.1"


def _program(name, package):
    # Not by the search path alone: pynetdicom installs its own `storescu` and `echoscu` beside Python.
    path = shutil.which(name, path=os.pathsep.join(["/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"]))
    need(path, f"{name} (Debian's {package})")
    return path


def _run(command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace", timeout=90)


def dcmtk(tool, *arguments):
    """As in `dcmtk("echoscu", "-aec", "ISTHMUS", LOOPBACK, port).returncode`."""
    return _run([_program(tool, "dcmtk"), *arguments])


def dicom_errors(path):
    """What `dciodvfy` holds against a file, warnings aside."""
    done = _run([_program("dciodvfy", "dicom3tools"), path])
    errors = [line for line in done.stderr.splitlines() if "Error" in line or "Abort" in line]
    return errors or [done.stderr] * bool(done.returncode)


class Orthanc(Process):
    """Stores what `ISTHMUS` sends to `title` at `port`.

    This release cannot listen on loopback alone, so it is told to refuse every other address.
    """

    title = "ORTHANC"

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.port, http_port = free_port(), free_port()
        self.http = httpx.Client(base_url=f"http://{LOOPBACK}:{http_port}", verify=False, trust_env=False, timeout=90)
        settings = {
            "StorageDirectory": str(folder / "orthanc"),
            "HttpPort": http_port,
            "HttpThreadsCount": 2,
            "RemoteAccessAllowed": False,
            "DicomAet": self.title,
            "DicomPort": self.port,
            "DicomCheckCalledAet": True,
            "DicomCheckModalityHost": True,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomModalities": {"isthmus": ["ISTHMUS", LOOPBACK, free_port()]},
            "SyncStorageArea": False,
        }
        (folder / "orthanc.json").write_text(json.dumps(settings))
        super().__init__([_program("Orthanc", "orthanc"), folder / "orthanc.json"], folder / "orthanc.log", cwd=folder)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/system").is_success

    def add(self, content):
        """Stores a DICOM file's bytes, and returns Orthanc's id of its study."""
        return self.http.post("/instances", content=content).raise_for_status().json()["ParentStudy"]

    def files(self, study=None):
        """The bytes of every instance, or of those of one study."""
        listed = self.http.get(f"/studies/{study}/instances" if study else "/instances?expand").json()
        return [self.http.get(f"/instances/{each['ID']}/file").content for each in listed]

    def send(self, study, port, title="ISTHMUS"):
        """C-STORE to a port on loopback. The reply is a success only if every instance was taken."""
        self.http.put("/modalities/isthmus", json={"AET": title, "Host": LOOPBACK, "Port": port}).raise_for_status()
        return self.http.post("/modalities/isthmus/store", json={"Resources": [study], "Synchronous": True})

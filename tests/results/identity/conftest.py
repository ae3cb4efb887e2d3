import pytest

from tests.project import Project


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("finished"))
    project.run()
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    """A copy of a project that has been run to the end."""
    return finished_project.copy_to(tmp_path / "project")

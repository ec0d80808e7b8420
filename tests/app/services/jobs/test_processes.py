import httpx

from tests.support.staff import staff_client


def test_an_upload_of_over_a_thousand_files_is_read_where_the_temporary_path_is_long(
    new_lab, tmp_path
):
    lab, long = new_lab(worker=False), tmp_path / ("long" * 30)
    long.mkdir()
    lab.env["TMPDIR"] = str(long)  # too long for a socket's path
    study = lab.start().new_study()
    header = "participant,block,trial,set_size,stimulus,correct_action,action,correct,rt_ms\n"
    files = [("files", (f"{n}.csv", f"{header}{n},1,1,2,1,1,1,1,500\n")) for n in range(1001)]
    answer = staff_client(lab).post(
        f"/studies/{study.id}/results/upload", files=files, timeout=httpx.Timeout(180)
    )
    assert "1,001 participants" in answer.json()["preview"]

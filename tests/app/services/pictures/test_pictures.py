import io

import pytest
from PIL import Image

from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm_lab.services.pictures import images
from rlwm_lab.tables.pictures import Picture
from tests.support.staff import staff_client, stranger
from tests.support.wire import Wire


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def folder(category, count, shade):
    colours = [(shade, 30 * number, 0) for number in range(count)]
    return [
        (
            "pictures",
            (f"stimuli/{category}/{colour[1]}.png", saved(Image.new("RGB", (9, 9), colour))),
        )
        for colour in colours
    ]


def prepared(content):
    return Image.open(io.BytesIO(images.prepare("a.png", content)))


def test_built_in_pictures_are_packed_and_cached(sqlite_lab):
    client = stranger(sqlite_lab)
    answer = client.get("/pictures/builtin/cow.svg")
    assert answer.text.startswith("<svg")
    assert answer.headers["content-encoding"] == "gzip"
    assert "immutable" in answer.headers["cache-control"]
    assert client.get("/pictures/builtin/LICENSE").status_code == 404


def test_own_pictures_allow_a_set_size_of_eight_and_outlive_their_removal(lab):
    study = lab.new_study(PRESETS["short"].changed(set_sizes=[3], practice_trials=0, test_passes=0))
    pi, root = staff_client(lab, "pi", study), f"/studies/{study.id}/settings"
    assert "there are 0" in pi.post(f"{root}/pictures/source", data={"source": "own"}).text
    files = [
        *folder("Cars", 8, 0),
        *folder("Hats", 8, 200),
        ("pictures", ("stimuli/.DS_Store", b"x")),
    ]
    for _again in range(2):
        pi.post(f"{root}/pictures", files=files).raise_for_status()
    pi.post(f"{root}/pictures/source", data={"source": "own"}).raise_for_status()
    toml = "set_sizes = [8]\npractice_trials = 0\ntest_passes = 0"
    pi.post(f"{root}/design", data={"toml": toml}).raise_for_status()
    first, second = map(lab.link, lab.invite(study, 2))
    [block] = Wire(first).plan.learning
    [other] = {"cars", "hats"} - {block.category}

    pi.post(f"{root}/pictures/remove", data={"category": block.category}).raise_for_status()
    assert pi.post(f"{root}/pictures/remove", data={"category": other}).status_code == 422
    assert Wire(second).plan.learning[0].category == other
    shown = {
        stranger(lab).get(f"/pictures/{id_}").raise_for_status().content for id_ in block.pictures
    }
    assert len(shown) == 8


def test_one_bad_file_is_named_and_nothing_is_stored(sqlite_lab):
    study = sqlite_lab.new_study()
    pi, page = staff_client(sqlite_lab, "pi", study), f"/studies/{study.id}/settings/pictures"
    svg = ("pictures", ("stimuli/cars/x.svg", b"<svg/>"))
    assert "x.svg is not a picture" in pi.post(page, files=[*folder("cars", 2, 0), svg]).text
    assert "one category only" in pi.post(page, files=folder("a", 1, 0) + folder("b", 1, 0)).text
    assert "/pictures/own/" not in pi.get(page).text


def test_each_folder_is_a_category_and_other_files_are_passed_over(sqlite_lab):
    study = sqlite_lab.new_study()
    pi, page = staff_client(sqlite_lab, "pi", study), f"/studies/{study.id}/settings/pictures"
    folders = ("faces/png", "houses/png", "cats/large", "dogs/large", "hats")
    files = [picture for n, name in enumerate(folders) for picture in folder(name, 2, 50 * n)]
    files += [("pictures", (f"stimuli/{name}", b"x")) for name in ("README", "__MACOSX/a/1.png")]
    answer = pi.post(page, files=files).raise_for_status()
    assert "README" in answer.cookies["rlwm_notice"]
    categories = {picture.category for picture in sqlite_lab.rows(Picture, study_id=study.id)}
    assert categories == {"faces", "houses", "cats large", "dogs large", "hats"}


def test_a_photograph_is_turned_upright_on_a_white_square_without_its_metadata():
    exif = Image.Exif()
    exif[0x0112] = 6  # taken with the camera on its side
    picture = prepared(saved(Image.new("RGB", (2000, 1000), "black"), "JPEG", exif=exif))
    assert picture.size == (512, 512)
    assert (picture.getpixel((5, 256)), picture.getpixel((256, 5))) == ((255,) * 3, (0,) * 3)
    assert not picture.getexif()


def test_transparency_becomes_white_and_16_bit_grey_stays_grey():
    assert prepared(saved(Image.new("RGBA", (9, 9)))).getpixel((256, 256)) == (255,) * 3
    grey = prepared(saved(Image.new("I;16", (9, 9), 32896))).getpixel((256, 256))
    assert grey == pytest.approx((128,) * 3, abs=2)


def test_huge_and_broken_pictures_are_refused():
    with pytest.raises(InputError, match="more than 50 megapixels"):
        prepared(saved(Image.new("1", (8000, 8000))))
    with pytest.raises(InputError, match="not a picture"):
        prepared(saved(Image.effect_noise((99, 99), 50))[:500])

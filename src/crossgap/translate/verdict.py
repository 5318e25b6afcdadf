"""A translator's findings, in plain words."""

from collections.abc import Mapping

NO_GAP = (
    "The expert is unchanged: no channel shows a gap that this method can treat.",
    "No real reading is clearly noisier than the simulator's. This rests on logs alone, and says "
    "nothing of late or weak motors, or of a sensor's offset while the policy drives.",
)


def of_student(kept: bool, errors: Mapping[str, float], gapped: int, channels: int) -> list[str]:
    before, after = errors["expert"], errors["student"]
    adapted = f"Adapted: on real-looking readings, actions are {1 - after / before:.0%} less wrong."
    paragraphs = [
        adapted if kept else "The expert is unchanged: the student was not clearly better.",
        f"The simulator and the robot differ in {gapped} of {channels} channels. On held-out "
        f"simulated runs made to look real, the expert's actions are {before:.1%} of their range "
        f"from what it does with clean readings. The student's are {after:.1%} from it.",
        "This rests on logs alone: no reward was measured on the robot, and the student can still "
        "do worse there. Translation mends what sensors report, and not late or weak motors. "
        "Run `crossgap replay`, then try it with care.",
    ]
    if "student_with_memory" in errors:
        paragraphs.append(
            "A drop-in file cannot remember readings. With memory, the student would be "
            f"{errors['student_with_memory']:.1%} off in place of {after:.1%}."
        )
    return paragraphs

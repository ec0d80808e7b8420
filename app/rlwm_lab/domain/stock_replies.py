"""Ready-made chat lines, in the participant's language unless the study has its own."""

from rlwm_lab.domain.alert_settings import AlertSettings
from rlwm_lab.domain.procedure import Language

OURS: dict[Language, tuple[str, ...]] = {
    "en": (
        "Hello! I will be following your session. Write here if you need anything.",
        "Is everything all right?",
        "You can go on whenever you are ready.",
        "One moment, please.",
        "Please stay on this page, in full screen, until the task ends.",
        "Each picture has its own right key. Use the feedback to find it.",
        "Your answers are safe. Please carry on.",
        "Thank you for taking part!",
    ),
    "pt_BR": (
        "Olá! Vou acompanhar a sua sessão. Escreva aqui se precisar de algo.",
        "Está tudo bem?",
        "Você pode continuar quando quiser.",
        "Um momento, por favor.",
        "Por favor, fique nesta página, em tela cheia, até o fim da tarefa.",
        "Cada figura tem a sua tecla certa. Use o feedback para descobri-la.",
        "Suas respostas estão salvas. Pode continuar.",
        "Agradecemos a sua participação!",
    ),
    "es": (
        "¡Hola! Voy a acompañar tu sesión. Escribe aquí si necesitas algo.",
        "¿Va todo bien?",
        "Puedes continuar cuando quieras.",
        "Un momento, por favor.",
        "Por favor, quédate en esta página, en pantalla completa, hasta que termine la tarea.",
        "Cada imagen tiene su tecla correcta. Usa los aciertos y errores para descubrirla.",
        "Tus respuestas están guardadas. Puedes seguir.",
        "¡Gracias por participar!",
    ),
}


def stock_replies(settings: AlertSettings, language: Language) -> tuple[str, ...]:
    return settings.stock_replies or OURS[language]

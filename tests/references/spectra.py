"""Pre-whitening, spectral kurtosis and the fast spectral coherence, as their papers write them."""

import numpy as np
import scipy.fft
import scipy.signal


def prewhitened(x):
    """By editing the real cepstrum: all of it is set to zero, and the phases are kept."""
    spectrum = np.fft.fft(x)
    cepstrum = np.fft.ifft(np.log(np.abs(spectrum)))
    white = np.fft.ifft(spectrum / np.exp(np.fft.fft(cepstrum))).real
    return (white - white.mean()) / white.std()


def spectral_kurtosis(x, sample_rate, low, high):
    """Of the band's complex envelope, summed line by line at about as many instants as it has lines."""
    frequencies = np.fft.rfftfreq(len(x), 1 / sample_rate)
    inside = (frequencies > low) & (frequencies <= high * (1 + 1e-12))
    count = scipy.fft.next_fast_len(int(inside.sum()))
    seconds = np.arange(count)[count // 64 + 1 : -(count // 64 + 1)] / count * len(x) / sample_rate
    power = np.abs(np.exp(2j * np.pi * np.outer(seconds, frequencies[inside])) @ np.fft.rfft(x)[inside]) ** 2
    return np.mean(power**2) / np.mean(power) ** 2 - 2


def fast_coherence(x, cyclic, length, hop):
    """Antoni, Xin and Hamzaoui's sum of scanning correlations, with a transform each. `cyclic` is per sample."""
    window, places = scipy.signal.get_window("hann", length), np.arange(length)
    starts = np.arange(0, len(x) - length + 1, hop)
    stft = np.array([np.fft.rfft((x - x.mean())[start : start + length] * window) for start in starts])
    stft /= np.sqrt(np.mean(np.abs(stft) ** 2, axis=0))
    total, kernels = 0, 0
    for p in range(length // (2 * hop) + 1):
        products = stft * np.pad(stft, ((0, 0), (p, 0)))[:, : stft.shape[1]].conj()
        scanning = np.exp(-2j * np.pi * np.outer(cyclic, starts)) @ (products - products.mean(axis=0)) / len(starts)
        total += scanning * np.exp(-2j * np.pi * (length / 2) * (cyclic - p / length))[:, None]
        kernels += np.exp(-2j * np.pi * np.outer(cyclic - p / length, places - length / 2)) @ window**2
    return np.abs(total * (window @ window) / kernels[:, None]).T


def averaged_cyclic_coherence(x, cyclic, length):
    """The definition, at one cyclic frequency: the ordinary coherence of a signal and its shifted self."""
    shifted = x * np.exp(2j * np.pi * cyclic * np.arange(len(x)))
    options = {"nperseg": length, "noverlap": 3 * length // 4, "detrend": False, "return_onesided": False}
    spectra = [scipy.signal.csd(a, b, **options)[1] for a, b in ((x, shifted), (x, x), (shifted, shifted))]
    return np.abs(spectra[0] / np.sqrt(spectra[1] * spectra[2]))[: length // 2 + 1]
